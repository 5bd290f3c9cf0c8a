import type { Deployment } from './deployment.js';
import type { TokenLimits } from './model-list.js';
import { ServedModel } from './served-model.js';

/** What a client can count on from each of these deployments. `wild` is what the `*` in the model's name matched. */
export async function limitsOf(deployments: readonly Deployment[], wild?: string): Promise<TokenLimits> {
  await Promise.all(deployments.map(({ list }) => list.names()));
  const each = deployments.map((deployment) => ServedModel.of(deployment, wild || undefined).limits);
  const least = (limit: keyof TokenLimits): number | undefined => {
    const known = each.flatMap((limits) => limits[limit] ?? []);
    return known.length > 0 ? Math.min(...known) : undefined;
  };
  return { contextWindow: least('contextWindow'), maxOutputTokens: least('maxOutputTokens') };
}
