import { useEffect, useState } from "react";

export const dollars = (cents) => `$${(cents / 100).toFixed(2)}`;

export async function request(url, method = "GET", body) {
  const response = await fetch(url, { method, body: JSON.stringify(body) });
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response.status === 204 ? null : response.json();
}

// Asks every second. While the server is out of reach, it keeps the last answer.
export function usePolled(url) {
  const [state, setState] = useState({ data: null, online: true });
  useEffect(() => {
    let isWanted = true;
    (async () => {
      while (isWanted) {
        await request(url).then(
          (data) => setState({ data, online: true }),
          () => setState((last) => ({ ...last, online: false })),
        );
        await new Promise((wake) => setTimeout(wake, 1000));
      }
    })();
    return () => (isWanted = false);
  }, [url]);
  return state;
}
