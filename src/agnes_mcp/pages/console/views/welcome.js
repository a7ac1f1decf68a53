// The first screen of someone who has no key.

import { h } from "../../shared/dom.js";
import { t } from "../../shared/words.js";
import { state } from "../api.js";
import { button, field } from "../controls.js";
import { form, submit } from "../forms.js";
import {
  entered,
  keyInput,
  preferred,
  regionField,
  relayDialog,
  services,
  triedFirst,
  workflowDialog,
} from "./provider-dialogs.js";

/** @param {() => void} skip */
export function welcome(skip) {
  const saving = triedFirst(({ key }, changes) => ({
    name: state.preferred,
    changes: { ...changes, key: entered(key) },
  }));
  /** @type {Work} */
  async function work(values, changes) {
    await saving.check(values, changes);
    await saving.work(values, changes);
  }
  const element = form(
    { kind: ".card.stack", work },
    field(t("welcome.key"), keyInput(), t("providers.keyHint")),
    h("small", h("a", { href: "https://wiki.agnes-ai.com", target: "_blank", rel: "noreferrer" }, t("welcome.where"))),
    regionField(),
    saving.anyway,
    preferred().key.problems?.map((problem) => h("p.note", problem)),
    submit(t("welcome.start")),
  );
  return h(
    "section.welcome",
    h("img", { src: "console/mark.svg", alt: "" }),
    h("h1", t("welcome.title")),
    h("p", t("welcome.text")),
    element,
    h("small", t("welcome.service")),
    services({ openai: "OpenAI" }), // which is built in, and so is never added
    h(
      ".actions",
      button(t("welcome.relay"), () => relayDialog(), { kind: "link" }),
      button(t("comfy.add"), () => workflowDialog(), { kind: "link" }),
      button(t("welcome.skip"), skip, { kind: "link" }),
    ),
  );
}
