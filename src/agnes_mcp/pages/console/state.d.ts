// The console's own view of the settings: `GET /api/state`.

interface Setting {
  value: any;
  source: string;
  locked: boolean;
}

interface ProviderSetup {
  built_in: boolean;
  watermark?: string;
  settings: Record<string, Setting>;
  key: {
    fingerprint?: string;
    source?: string;
    stored: boolean;
    unused?: boolean;
    locked: boolean;
    needed: boolean;
    problems?: string[];
  };
}

/** The defaults, or a preset. */
interface Choices {
  provider?: string;
  model?: string;
  size?: string;
  ratio?: string;
  quality?: string;
  format?: string;
  background?: string;
  template?: string;
  images?: string[];
}

interface ProviderChoice {
  name: string;
  models: string[];
  usable: boolean;
  paid: boolean;
  default?: boolean;
  qualities: string[];
  pixels: Record<string, Record<string, string>>;
}

interface State {
  file: string;
  settings: Record<string, Setting>;
  providers: Record<string, ProviderSetup>;
  preferred: string;
  regions: Record<string, string>;
  services: Record<string, string>;
  defaults: Choices;
  presets: Record<string, Choices>;
  choices: ProviderChoice[];
  file_pass: string;
}

/** A picture in a strip of references. */
interface Reference {
  /** What is sent: an id, a preset's name for its copy, or a data URI. */
  source: string;
  label: string;
  /** For an upload: a small copy of the same shape, as a data URI. */
  sketch?: string;
  thumbnail?: string;
}

/** A form's fields by name. A checkbox is "true" or "false". */
type Values = Record<string, string>;

/** What the parts of the page tell each other. */
interface Announcements {
  /** The settings have been read again. */
  state: undefined;
  /** The server has stopped or begun answering. */
  connection: undefined;
  made: string[];
  deleted: string[];
  starred: undefined;
  /** Create is wanted, with this in its form. */
  compose: { values: Values; references?: Reference[] };
}
