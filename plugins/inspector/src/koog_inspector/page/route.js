// The address. `#KEY?step=3&find=words` is a session, and `#/approvals` another view. A key has
// neither a slash nor a question mark.

export function readRoute() {
  const [path, query] = location.hash.slice(1).split("?");
  if (path.startsWith("/")) {
    const [, name, key] = path.split("/");
    return { name, key };
  }
  const given = new URLSearchParams(query);
  const name = path ? "session" : "sessions";
  return { name, key: path, step: Number(given.get("step")), find: given.get("find") ?? "" };
}

export function sessionHref(key, step, find) {
  const query = new URLSearchParams({ ...(step && { step }), ...(find && { find }) });
  return query.size ? `#${key}?${query}` : `#${key}`;
}

export const evaluationHref = (key) => `#/evaluation/${key}`;
