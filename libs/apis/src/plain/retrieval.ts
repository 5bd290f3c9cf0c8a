import { ArrayNotEmpty, IsArray, IsDefined } from 'class-validator';
import { invalidRequest } from '#core';
import type { ClientApi } from '../api.js';
import { ModelShape } from '../choices/shape.js';
import { FoldedChoice } from '../choices/whole.js';
import { openAiErrorBody } from '../openai-error.js';
import { checkShape } from '../shape.js';

export class EmbeddingsShape extends ModelShape {
  @IsDefined()
  input!: unknown;
}

export class RerankShape extends ModelShape {
  @IsDefined()
  query!: unknown;

  @ArrayNotEmpty()
  @IsArray()
  documents!: unknown[];
}

/** An API whose reply is the server's own, under the model's name that the client knows. */
function retrievalApi(name: 'embeddings' | 'rerank', shape: new () => ModelShape): ClientApi {
  return {
    name,
    errorBody: openAiErrorBody,
    decode(body) {
      checkShape(shape, body);
      return {
        route: `/${name}`,
        body,
        encodeStream() {
          throw invalidRequest('stream', `is not supported for ${name}`);
        },
        encodeWhole: ([events = []], { report }) => ({
          ...new FoldedChoice(events).extras.reply,
          model: body.model,
          telltale: report,
        }),
      };
    },
  };
}

export const embeddingsApi = retrievalApi('embeddings', EmbeddingsShape);
export const rerankApi = retrievalApi('rerank', RerankShape);
