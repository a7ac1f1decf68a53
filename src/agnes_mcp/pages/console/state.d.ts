// The console's own view of the settings: `GET /api/state`.
/// <reference lib="es2024.collection" />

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
  paid_models?: string[];
  default?: boolean;
  left?: { budget?: { amount: number } };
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
  fallback: string[];
  targets: Record<string, string>;
  project: string | null;
  file_pass: string;
}

/** A model, and the pixels that it would give. */
interface Maker {
  provider: string;
  model: string;
  width?: number;
  height?: number;
}

/** What a call for images would come to: `POST /api/plan`. */
interface Plan extends Maker {
  makers: Maker[];
  prompt: string;
  references: number;
  fallbacks: string[];
  images: number;
  purchases: number;
  paid: number;
  cost: Record<string, number>;
  unpriced: number;
  notes?: string[];
}

/** What an export would write: `POST /api/export/plan`. */
interface ExportPlan {
  count: number;
  files: SavedFile[];
  picture: string;
  cuts?: number[][];
  notes?: string[];
}

/** A picture on disk: `GET /api/project`. */
interface ProjectFile {
  path: string;
  version?: string;
  bytes?: number;
  id?: string;
  width?: number;
  height?: number;
  animated?: boolean;
  mark?: "stale" | "retouched" | "missing";
  is_coming?: boolean;
}

/** `GET /api/history/{id}/standing`. */
interface Standing {
  retouched?: boolean;
  changed_sources?: string[];
  bought?: boolean;
  stale?: { path: string; id: string; bought?: boolean; retouched?: boolean }[];
}

interface Spending {
  images: number;
  cost: Record<string, number>;
  unpriced: number;
  may_be_billed: number;
}

/** `GET /api/spending`. */
interface Month {
  spending: Spending;
  by_provider: Record<string, Spending>;
  by_model: Record<string, Spending>;
  by_project: Record<string, Spending>;
  by_day: Record<string, Record<string, Spending>>;
  budgets: Record<string, { amount: number; currency: string }>;
}

/** A picture in a strip of references. */
interface Reference {
  /** What is sent: an id, an upload's name, or a preset's name for its copy. */
  source: string;
  label: string;
  thumbnail?: string;
}

/** A form's fields by name. A checkbox is "true" or "false". */
type Values = Record<string, string>;
/** What a form does when it is sent. */
type Work = (values: Values, changes: Values) => Promise<any>;

/** What the parts of the page tell each other. */
interface Announcements {
  /** The settings have been read again. */
  state: undefined;
  /** The server has stopped or begun answering. */
  connection: undefined;
  made: string[];
  /** A file has been written, or a picture that was being made has ended. */
  changed: undefined;
  /** The pictures that the viewer's arrows move through have been read. */
  listed: undefined;
  deleted: string[];
  starred: undefined;
  /** A provider's settings or key have been saved. */
  reconfigured: undefined;
  /** Create is wanted, with this in its form. */
  compose: { values: Values; references?: Reference[] };
}
