// The interface's two languages.

import { host } from "./host.js";

let words = {};

export async function chooseLanguage(setting) {
  const language = setting === "auto" ? ((host.locale ?? navigator.language).startsWith("zh") ? "zh" : "en") : setting;
  words = await (await fetch(`words/${language}.json`)).json();
  document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
}

export function t(key, values = {}) {
  return (words[key] ?? key).replace(/\{(\w+)\}/g, (slot, name) => values[name] ?? slot);
}

export function bytes(count) {
  const power = Math.min(3, Math.floor(Math.log10(count || 1) / 3));
  return `${(count / 1000 ** power).toFixed(power > 1 ? 1 : 0)} ${["B", "KB", "MB", "GB"][power]}`;
}

export function moment(iso) {
  return new Date(iso).toLocaleString(document.documentElement.lang, { dateStyle: "medium", timeStyle: "short" });
}

export function pixels({ width, height }) {
  return width ? `${width} × ${height}` : "";
}
