// What a month has cost: by day and provider as a chart, against the budgets, and in tables.

import { fill, h } from "../../shared/dom.js";
import { redraw } from "../../shared/redrawing.js";
import { dotted, money, nameAmong, sums, t } from "../../shared/words.js";
import { api, state } from "../api.js";
import { button, empty, segments } from "../controls.js";

const COLOURS = 6; // as many as views.css has
const IMAGES = "images"; // the measure that free and unpriced providers have too

export function spending() {
  const [element, body] = [h("section.page.spending"), h(".stack")];
  let monthsBack = 0;

  /** @param {number} step */
  async function move(step) {
    monthsBack += step;
    const [now, mine] = [new Date(), monthsBack];
    const first = new Date(now.getFullYear(), now.getMonth() - monthsBack);
    const later = button(t("spending.later"), () => move(-1), { symbol: "next", only: true });
    later.disabled = !monthsBack;
    const months = h(
      ".actions",
      button(t("spending.earlier"), () => move(1), { symbol: "previous", only: true }),
      h("b", first.toLocaleDateString(document.documentElement.lang, { year: "numeric", month: "long" })),
      later,
    );
    redraw(element, h("header", h("h1", t("nav.spending")), months), body);
    /** @type {Month | Error} */
    const month = await api("GET", `/spending?month=${first.getFullYear()}-${first.getMonth() + 1}`).catch((it) => it);
    if (mine !== monthsBack) return;
    fill(body, month instanceof Error ? h("p.problem", month.message) : report(month, !monthsBack));
  }
  move(0);
  return element;
}

/** @type {(month: Month, isCurrent: boolean) => Child} */
function report(month, isCurrent) {
  const { images, cost, unpriced, may_be_billed } = month.spending;
  const budgets = isCurrent ? Object.entries(month.budgets) : [];
  if (!Object.keys(month.by_provider).length && !budgets.length) {
    return empty("spending", t("spending.empty"), t("spending.emptyHint"));
  }
  const projects = Object.entries(month.by_project).map(([path, spent]) => [path || t("spending.noProject"), spent]);
  return [
    h(
      ".card.stack",
      h("p.total", sums(cost) && h("b", sums(cost)), t("spending.images", { count: images })),
      unpriced && h("p.note", t("spending.unpriced", { count: unpriced })),
      may_be_billed && h("p.note", t("spending.doubtful", { count: may_be_billed })),
      chart(month),
    ),
    budgets.length &&
      h(
        ".card.stack",
        h("h2", t("spending.budgets")),
        budgets.map(([name, budget]) => meter(name, budget, month)),
      ),
    h(
      ".cards",
      table(t("choice.provider"), month.by_provider),
      table(t("choice.model"), month.by_model),
      table(t("nav.project"), Object.fromEntries(projects), (path) => nameAmong(Object.keys(month.by_project), path)),
      table(t("spending.day"), totalsByDay(month)),
    ),
  ];
}

/** @type {(month: Month) => Record<string, Spending>} without the days on which nothing was made */
function totalsByDay({ by_day }) {
  /** @type {Record<string, Spending>} */
  const totals = {};
  for (const [date, byProvider] of Object.entries(by_day)) {
    for (const { images, cost, unpriced } of Object.values(byProvider)) {
      totals[date] ??= { images: 0, cost: {}, unpriced: 0, may_be_billed: 0 };
      totals[date].images += images;
      totals[date].unpriced += unpriced;
      for (const [currency, amount] of Object.entries(cost)) {
        totals[date].cost[currency] = (totals[date].cost[currency] ?? 0) + amount;
      }
    }
  }
  return totals;
}

/** @param {Month} month */
function chart(month) {
  const measures = [...Object.keys(month.spending.cost), IMAGES];
  const plot = h("div", bars(month, measures[0]));
  const choices = measures.map(
    (name) => /** @type {[string, string]} */ ([name, name === IMAGES ? t("create.count") : name]),
  );
  const chooser = segments(t("spending.byDay"), "measure", choices);
  chooser.oninput = ({ target }) => fill(plot, bars(month, /** @type {HTMLInputElement} */ (target).value));
  return h(".stack.chart", chooser, plot);
}

/** @type {(month: Month, measure: string) => Child} in a currency, or in images */
function bars({ by_day, by_provider }, measure) {
  const providers = Object.keys(by_provider);
  const amountOf = (/** @type {Spending | undefined} */ spent) =>
    (measure === IMAGES ? spent?.images : spent?.cost[measure]) ?? 0;
  const written = (/** @type {number} */ amount) => (measure === IMAGES ? String(amount) : money(amount, measure));
  const swatch = (/** @type {string} */ name) => h(`i.colour-${providers.indexOf(name) % COLOURS}`);
  const totals = Object.values(by_day).map((day) => providers.reduce((sum, name) => sum + amountOf(day[name]), 0));
  const most = Math.max(...totals);

  /** @type {(entry: [string, Record<string, Spending>], index: number) => HTMLElement} */
  function column([date, day], index) {
    const spenders = providers.filter((name) => amountOf(day[name]));
    const title = dotted(date, ...spenders.map((name) => `${name} ${written(amountOf(day[name]))}`));
    const parts = spenders.map((name) => {
      const part = swatch(name);
      part.style.height = `${(100 * amountOf(day[name])) / most}%`;
      return part;
    });
    const isLabelled = !index || index % 5 === 4;
    return h(
      "li",
      { title, "aria-label": title, "aria-hidden": !parts.length && "true" },
      parts,
      isLabelled && h("small", String(index + 1)),
    );
  }
  const key = providers.filter((name) => amountOf(by_provider[name])).map((name) => h("li", swatch(name), name));
  return [h("small.top", written(most)), h("ol.bars", Object.entries(by_day).map(column)), h("ul.legend", key)];
}

/** @type {(name: string, budget: Month["budgets"][string], month: Month) => HTMLElement} */
function meter(name, { amount, currency }, { by_provider }) {
  // As the budget counts it: with what may have been billed, and what is on its way.
  const left = state.choices.find((choice) => choice.name === name)?.left?.budget?.amount ?? amount;
  const known = by_provider[name]?.cost[currency] ?? 0;
  const spent = Math.max(amount - left, known);
  const why = spent - known > 1e-6 && t("spending.heldBack", { amount: money(spent - known, currency) });
  const bar = h(spent < amount ? "i.colour-0" : "i.spent", { hidden: !spent });
  bar.style.width = `${Math.min(100, (100 * spent) / amount)}%`;
  const figures = t("spending.ofBudget", { spent: money(spent, currency), budget: money(amount, currency) });
  return h(".budget", h("p", h("b", name), figures), h(".meter", bar), h("small", why));
}

/** @type {(title: string, rows: Record<string, Spending>, shortened?: (name: string) => string) => HTMLElement} */
function table(title, rows, shortened = String) {
  /** @param {[string, Spending]} entry */
  function row([name, { images, cost, unpriced }]) {
    const amount = [sums(cost), unpriced && t("spending.unknown")].filter(Boolean).join(" + ") || t("spending.free");
    return h("tr", h("td", { title: name }, shortened(name)), h("td", String(images)), h("td", amount));
  }
  const heads = [title, t("create.count"), t("fact.cost")].map((text) => h("th", text));
  return h(".card", h("table", h("thead", h("tr", heads)), h("tbody", Object.entries(rows).map(row))));
}
