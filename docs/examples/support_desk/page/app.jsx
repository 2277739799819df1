import { generateId } from "ai";
import { useState } from "react";
import { createRoot } from "react-dom/client";
import { request, usePolled } from "./api.js";
import { Chat } from "./chat.jsx";
import { Queue } from "./queue.jsx";

// This stands in for your login.
const USERS = ["acme", "globex"].flatMap((s) => [`customer@${s}.example`, `staff@${s}.example`]);
const user = document.cookie.match(/(?:^|; )user=([^;]+)/)?.[1] ?? USERS[0];
const signIn = (email) => (document.cookie = `user=${email}; SameSite=Strict`);
signIn(user);

const [role, shop] = user.split(/[@.]/);
const api = `/api/${shop}`;
document.documentElement.dataset.shop = shop;

function Layout({ online, links, children }) {
  function switchTo(event) {
    signIn(event.target.value);
    location.assign("/");
  }
  return (
    <>
      <aside>
        <h1>{shop} support</h1>
        <nav>{links}</nav>
        <label>
          Signed in as
          <select value={user} onChange={switchTo}>
            {USERS.map((email) => <option key={email}>{email}</option>)}
          </select>
        </label>
      </aside>
      <main>
        {!online && <p role="status" className="banner">Reconnecting…</p>}
        {children}
      </main>
    </>
  );
}

function Customer() {
  const { data, online } = usePolled(`${api}/sessions?order=updated`);
  const [id, setId] = useState(() => location.hash.slice(1) || generateId());
  history.replaceState(null, "", `#${id}`);
  const sessions = data?.sessions ?? [];

  async function erase(session) {
    if (!confirm("Delete this conversation?")) return;
    await request(`${api}/sessions/${session}`, "DELETE").then(
      () => session === id && setId(generateId()),
      (error) => alert(error.message),
    );
  }

  const links = (
    <>
      <button className="primary" onClick={() => setId(generateId())}>New conversation</button>
      {sessions.map(({ session, title, pending }) => (
        <div key={session} className="link" aria-current={session === id}>
          <button onClick={() => setId(session)}>{title}</button>
          {pending.length > 0 && <span className="badge">In review</span>}
          <button aria-label={`Delete ${title}`} onClick={() => erase(session)}>×</button>
        </div>
      ))}
    </>
  );
  const info = sessions.find(({ session }) => session === id);
  return (
    <Layout online={online} links={links}>
      <Chat key={id} api={api} id={id} info={info} online={online} />
    </Layout>
  );
}

function Staff() {
  const { data, online } = usePolled(`${api}/approvals`);
  const links = (
    <div className="link" aria-current>
      <button>Refunds</button>
      <span className="badge">{data?.approvals.length}</span>
    </div>
  );
  return (
    <Layout online={online} links={links}>
      {data && <Queue api={api} calls={data.approvals} />}
    </Layout>
  );
}

createRoot(document.getElementById("root")).render(role === "staff" ? <Staff /> : <Customer />);
