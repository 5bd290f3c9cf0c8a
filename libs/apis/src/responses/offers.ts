/** Which tools are on offer, as a conversation adds and withdraws them singly or by namespace. The last word holds. */
export class Offers {
  private readonly words = new Map<string, { at: number; isOffered: boolean }>();
  private count = 0;

  set(kind: 'tool' | 'namespace', name: string, isOffered: boolean): void {
    this.words.set(`${kind} ${name}`, { at: ++this.count, isOffered });
  }

  withdrawAll(): void {
    this.words.clear();
  }

  has(tool: string, namespace = ''): boolean {
    const [own, shared] = [this.words.get(`tool ${tool}`), this.words.get(`namespace ${namespace}`)];
    return ((own?.at ?? 0) > (shared?.at ?? 0) ? own : shared)?.isOffered ?? false;
  }
}
