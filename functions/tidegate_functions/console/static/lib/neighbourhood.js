/** The nodes upstream and downstream of one, itself first and then the nearest. */
export function neighbourhood(edges, focus) {
  const walks = [
    ["source", "target"],
    ["target", "source"],
  ].map(([from, onto]) => ({
    leaving: Map.groupBy(edges, (edge) => edge[from]),
    onto,
    seen: new Set([focus]),
    front: [focus],
  }));
  const found = new Set([focus]);
  while (walks.some((walk) => walk.front.length > 0)) {
    for (const walk of walks) {
      const next = walk.front
        .flatMap((node) => walk.leaving.get(node) ?? [])
        .map((edge) => edge[walk.onto]);
      walk.front = [...new Set(next)].filter((node) => !walk.seen.has(node));
      for (const node of walk.front) {
        walk.seen.add(node);
        found.add(node);
      }
    }
  }
  return [...found];
}
