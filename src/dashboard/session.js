// Who is looking, and so what is worth asking the gateway for. The gateway, not this, decides what they get.

import { url } from "./address.js";
import { call, HEDDLE } from "./api.js";
import { ask } from "./dialogs.js";
import { h } from "./dom.js";
import { forgetAll, use } from "./store.js";

const ROUTE = `${HEDDLE}/session`;

/** @returns {import("./store.js").Read<Session>} */
export const useSession = () => use(ROUTE, { every: 60 });

export function viewer() {
  const { user = null, kerberos = true, operator = false, denial = null } = useSession().data ?? {};
  return {
    name: user ?? "dr.who",
    isOperator: operator,
    denial,
    seesMembers: operator || !kerberos,
    // A proven name gives its owner's records.
    seesRecords: operator || kerberos,
  };
}

/** @returns {import("./store.js").Read<{clusters: Member[]}> | null} */
export const useMembers = () => (viewer().seesMembers ? use(`${HEDDLE}/clusters`, { every: 3 }) : null);

/** @param {Session} session */
export function userButton({ user, kerberos }) {
  if (kerberos) return h("span.user", { title: "Logged in with Kerberos" }, user);
  const attributes = { type: "button", title: "Change user", onclick: () => askName(user) };
  return h("button.button.user", attributes, user ?? "Set user");
}

/** @param {string | null} user */
function askName(user) {
  const field = h("input", { name: "user", value: user, maxlength: 80, autocapitalize: "none", spellcheck: "false" });
  ask({
    title: "Who are you?",
    content: [
      h("p", null, "Without Kerberos, YARN takes a name on trust. With none, you are dr.who."),
      h("label.field", null, "User name", field),
    ],
    action: "Use this name",
    async run(form) {
      const name = `${form.get("user")}`.trim();
      await call("/cluster/logout", { method: "POST" });
      await call(url(ROUTE, { "user.name": name })).finally(forgetAll);
      return `You are now ${name || "dr.who"}.`;
    },
  });
}
