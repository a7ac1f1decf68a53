// A form of settings: it sends only what was changed, and shows what the environment has locked.

import { announce, api } from "../api.js";
import { field, toast } from "../controls.js";
import { icon } from "../dom.js";
import { t } from "../words.js";

/** `control` is named by the setting's dotted name, and shows `setting.value`. */
export function settingField(label, control, setting, hint) {
  control.dataset.was = control.value;
  control.disabled = Boolean(setting?.locked);
  return field(label, control, setting?.locked ? [icon("lock"), t("settings.locked", { name: setting.source })] : hint);
}

export async function saveChanges(form, prefix = "", more = {}) {
  const changed = [...form.querySelectorAll("[data-was]")].filter((control) => control.value !== control.dataset.was);
  const changes = {
    ...Object.fromEntries(changed.map((control) => [prefix + control.name, control.value.trim() || null])),
    ...more,
  };
  if (Object.keys(changes).length) await api("PATCH", "/settings", changes);
}

export function saved() {
  toast(t("app.saved"));
  announce("state");
}
