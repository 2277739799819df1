import { useChat } from "@ai-sdk/react";
import { DefaultChatTransport } from "ai";
import { useEffect, useState } from "react";
import { dollars, request } from "./api.js";

export function Chat({ api, id, info, online }) {
  const chat = useChat({ id, transport: new DefaultChatTransport({ api: `${api}/` }) });
  const [draft, setDraft] = useState("");
  const isBusy = chat.status === "submitted" || chat.status === "streaming";
  const isUnsent = chat.status === "error" && chat.messages.at(-1)?.role === "user";

  // The history is the server's. This catches up after a reload, a lost connection or a decision.
  useEffect(() => {
    if (!info || !online || isBusy || isUnsent) return;
    let isWanted = true;
    request(`${api}/${id}/messages`).then((messages) => {
      if (!isWanted) return;
      chat.setMessages(messages);
      if (info.status !== "failed") chat.clearError();
      if (info.status === "running") chat.resumeStream();
    }, console.warn);
    return () => (isWanted = false);
  }, [info?.updated, online, isBusy]);

  async function send(text) {
    setDraft("");
    await chat.stop(); // this only stops listening: the server finishes that reply, and then this
    chat.sendMessage({ text });
  }
  function submit(event) {
    event.preventDefault();
    if (draft.trim()) send(draft);
  }

  return (
    <>
      <header>{info?.title ?? "New conversation"}</header>
      <div className="scroller">
        <div role="log">
          {chat.messages.length === 0 && !info && (
            <div className="empty">
              <h2>How can we help?</h2>
              {["Where is my order?", "I would like a refund."].map((text) => (
                <button key={text} onClick={() => send(text)}>{text}</button>
              ))}
            </div>
          )}
          {chat.messages.map(({ id, role, parts }) => (
            <article key={id} className={role}>
              {parts.map((part, n) => <Part key={n} part={part} pending={info?.pending ?? []} />)}
            </article>
          ))}
          {chat.error && (isUnsent || info?.status === "failed") ? (
            <p role="alert">
              That did not go through.
              <button onClick={() => (isUnsent ? chat.sendMessage() : chat.regenerate())}>
                Try again
              </button>
            </p>
          ) : (
            !isBusy && info && (
              <button className="quiet" onClick={() => chat.regenerate()}>Regenerate</button>
            )
          )}
        </div>
      </div>
      <form className="composer" onSubmit={submit}>
        <input autoFocus aria-label="Message" placeholder="Write a message"
          value={draft} onChange={(event) => setDraft(event.target.value)} />
        {chat.status === "streaming" && (
          <button type="button" onClick={() => request(`${api}/${id}/cancel`, "POST")}>Stop</button>
        )}
        <button className="primary" disabled={!draft.trim()}>Send</button>
      </form>
    </>
  );
}

function Part({ part, pending }) {
  if (part.type === "text") return <p>{part.text}</p>;
  if (part.type === "tool-list_orders" && part.state === "output-available") {
    return part.output.map(({ order, item, status, cents }) => (
      <div key={order} className="card">
        <div><b>{item}</b><small>Order {order} · {status}</small></div>
        {dollars(cents)}
      </div>
    ));
  }
  if (part.type === "tool-refund" && part.state === "output-available") {
    const { order, cents } = part.input;
    return (
      <div className="card">
        <div><b>Refund requested</b><small>Order {order} · {dollars(cents)}</small></div>
        {pending.some(({ id }) => id === part.toolCallId) && <span className="badge">In review</span>}
      </div>
    );
  }
}
