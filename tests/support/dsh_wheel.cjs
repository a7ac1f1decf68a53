// The web profile of DSH's 0.2.1rc2 wheel names a package that the wheel holds only as another one's dependency.

const { registerHooks } = require("node:module");

const MISSING = "@deepseek-ai/dsh-host-directory-picker";
const PACKED = "file:///snapshot/node/node_modules/@deepseek-ai/dsh";
const FOUND_AT = [PACKED, `${MISSING}-browse`, MISSING].join("/node_modules/");

registerHooks({
  resolve(specifier, context, usual) {
    if (specifier !== MISSING) return usual(specifier, context);
    return { url: `${FOUND_AT}/lib/index.js`, format: "module", shortCircuit: true };
  },
});
