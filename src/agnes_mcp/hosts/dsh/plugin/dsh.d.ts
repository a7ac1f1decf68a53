// The parts of DSH 0.1 and of MCP that the plugin relies on, for the type check.

declare namespace Mcp {
  type Block = { type: string; text?: string; data?: string; mimeType?: string };
  type Result = { content: Block[]; isError?: boolean; _meta?: object };
}

declare namespace Dsh {
  type Undo = () => void;
  type Config = { command?: string; args?: string[]; env?: Record<string, string>; cwd?: string };
  type Attachment = { attachmentId: string };
  type Block = { type: string; text?: string; attachment?: Attachment };
  type Message = { id: string; role: string; content: Block[]; source: object };
  type Route = { provider?: string; model?: string };
  type Step = { kind: string; messages?: Message[] };

  interface Agent {
    options: Route;
    session: {
      header: { cwd?: string };
      events: readonly { type: string; data: any }[];
      requestHeader(): { config: Route } | undefined;
    };
  }
  type Call = { agent?: Agent; signal: AbortSignal };
  type CommandCall = Required<Call> & { rawInput: string; attachments: readonly Block[] };
  type Outcome = { kind: "success" | "error"; text?: string };

  /** What a plugin is given inside DSH's process. */
  interface Context {
    logger: Record<"warn" | "error", (message: string) => void>;
    effect(start: () => Undo): void;
    inject(services: string[], start: (ctx: Context) => void): void;
    on(event: "agent/pre-step", listener: (step: { agent: Agent }, next: () => Promise<Step>) => Promise<Step>): void;
    get(service: "llm"): {
      resolveModelInfo(
        provider?: string,
        model?: string,
        signal?: AbortSignal,
      ): Promise<{ inputModalities?: string[] }>;
    };
    get(service: "attachments"): {
      saveImages(images: { data: Uint8Array; mediaType?: string }[]): Promise<Attachment[]>;
    };
    tools: { register(tool: { name: string; description: string; parameters: object; output: object }): Undo };
    commands: {
      register(command: {
        name: string;
        description: string;
        input: { hint: string; images: boolean };
        handler(call: CommandCall): Promise<Outcome>;
      }): Undo;
    };
    webServer: {
      register(route: { kind: "prefix"; path: string; handler: import("node:http").RequestListener }): Undo;
    };
  }

  /** A running call has `argsRaw`, and a settled one the rest. */
  type ToolNode = {
    kind?: "tool-result";
    seq: number;
    argsRaw?: string;
    call?: { argsRaw: string } | null;
    content?: Block[];
    meta?: Partial<Mcp.Result>;
    isError?: boolean;
    error?: { code: string };
  };
  type CommandNode = {
    kind: "command";
    seq: number;
    time: number;
    commandId: string;
    name: string | null;
    args: string | null;
    outcome: Outcome | null;
  };
  type ChatNode = ToolNode | CommandNode | { kind: "user" | "assistant"; seq: number };
  type Chat = { nodes: readonly ChatNode[]; composerPhase: "blank" | "engaging" | "active" };
  type Input = { draft: string; occurrences: readonly { offset: number; length: number; clipboardText: string }[] };
  type SessionProps = {
    sessionId: string;
    useSession<T>(select: (chat: Chat) => T): T;
    inputActions: { setDraft(text: string): void };
  };

  /** What a plugin is given inside DSH's page. */
  interface PageContext {
    effect(start: () => Undo): void;
    on(event: "connection/reset", listener: () => void): void;
    locale: {
      getLocale(): { active: string };
      subscribe(listener: () => void): Undo;
      register(name: string, words: object): Undo;
    };
    slots: { inject(name: string, start: () => Undo): void; register(options: object, view: unknown): Undo };
    sessions: {
      binding(id: string): {
        session: {
          prompt(content: Mcp.Block[], mode: "queue"): Promise<{ ok: boolean }>;
          command(line: string): Promise<{ ok: boolean }>;
        };
      };
    };
  }
}

interface Window {
  __ModuleLoader__: { load(plugin: { id: string; factory(require: (name: string) => any): object }): void };
}
