export const STYLE = `
  .agnes-row { display: grid; grid-template-columns: minmax(0, 1fr); gap: 6px; margin: 2px 0 6px; }
  .agnes-title { display: flex; align-items: center; gap: 8px; color: var(--dsw-alias-label-tertiary); font-size: 14px; line-height: 24px; white-space: nowrap; }
  .agnes-title svg { flex: none; width: 16px; margin-right: -2px; fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linejoin: round; }
  .agnes-title b { color: var(--dsw-alias-label-secondary); font-weight: 400; }
  .agnes-title span { overflow: hidden; text-overflow: ellipsis; }
  .agnes-tail { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(300px, 100%), 1fr)); gap: 8px; margin: 2px 0 6px; }
  .agnes-card { height: 0; }
  .agnes-frame { display: block; width: 100%; height: 100%; border: 0; }
  .agnes-frame:popover-open { inset: 0; margin: 0; padding: 0; background: var(--dsw-alias-bg-layer-2); }
  .agnes-problem { display: grid; gap: 6px; justify-items: start; padding: 12px 14px; border: 1px solid var(--dsw-alias-border-l2); border-radius: 12px; color: var(--dsw-alias-label-secondary); font-size: 13px; overflow-wrap: anywhere; }
  .agnes-problem b { color: var(--dsw-alias-state-error-primary); font-weight: 500; }
  .agnes-button { justify-self: start; font-size: 13px; padding: 5px 12px; border: 1px solid var(--dsw-alias-border-l2); border-radius: 16px; background: none; color: var(--dsw-alias-label-primary); font-family: inherit; cursor: pointer; }
  .agnes-dock { flex: none; overflow-y: auto; box-sizing: border-box; width: 100%; max-height: max(240px, 100vh - 285px); padding: 0 20px; }
`;
