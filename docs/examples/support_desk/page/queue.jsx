import { useState } from "react";
import { request } from "./api.js";

export function Queue({ api, calls }) {
  return (
    <>
      <header>Refunds to review</header>
      <div className="queue">
        {calls.length === 0 && <div className="empty"><h2>Nothing to review</h2></div>}
        {calls.map((call) => (
          <Refund key={`${call.caller}/${call.session}/${call.id}`} api={api} call={call} />
        ))}
      </div>
    </>
  );
}

function Refund({ api, call }) {
  const { caller, session, id, arguments: asked } = call;
  const [isSent, setSent] = useState(false);
  const [problem, setProblem] = useState("");

  async function decide(decision) {
    setSent(true);
    try {
      await request(`${api}/approvals`, "POST", { caller, session, decisions: { [id]: decision } });
    } catch (error) {
      setProblem(error.message);
      setSent(false);
    }
  }
  function approve(event) {
    event.preventDefault();
    const cents = Math.round(event.target.amount.valueAsNumber * 100);
    decide(cents === asked.cents ? true : { arguments: { ...asked, cents } });
  }

  return (
    <form className="card" onSubmit={approve}>
      <div>
        <b>Order {asked.order}</b>
        <small>{caller}</small>
        {problem && <small role="alert">{problem}</small>}
      </div>
      $<input name="amount" aria-label="Amount" type="number" required step="0.01" min="0.01"
        max={asked.cents / 100} defaultValue={(asked.cents / 100).toFixed(2)} />
      <button type="button" disabled={isSent} onClick={() => decide(false)}>Decline</button>
      <button className="primary" disabled={isSent}>Approve</button>
    </form>
  );
}
