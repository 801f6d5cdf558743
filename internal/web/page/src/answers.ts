// What the server answers. Each type mirrors the Go type of that name in internal/web/view or internal/web.

export type State = "ready" | "unready" | "terminating" | "absent" | "unknown";
export type Severity = "error" | "warning" | "info";
export type Mark = "match" | "deleted" | "orphaned" | "stuck" | "later" | "waiting" | "harmed" | "cause" | "gone" | "unborn" | Severity;

export type List<T> = { items: T[]; total: number };
export type Tally = { label: string; count: number };
export type Ref = { id: string; kind: string; namespace?: string; name: string };

export type Node = Ref & {
  uid?: string;
  created?: string;
  state?: State;
  status?: string;
  finalizers?: string[];
  mark?: Mark;
  note?: string;
  current?: boolean;
  context?: boolean;
  fold?: { members: List<Ref>; tallies: Tally[] };
};

export type Edge = { from: string; to: string; relation: string; controller?: boolean; blocking?: boolean; cut?: boolean };
export type Drawing = { nodes: Node[]; edges: Edge[] };

export type Graph = { drawing: Drawing; kinds: Tally[]; unrelated: number; matches: List<Node>; elsewhere: number; troubled: List<Node> };

export type Plan = {
  drawing: Drawing;
  subject: Ref;
  policy: string;
  command: string;
  policies: { policy: string; tallies: Tally[] }[];
  step: number;
  steps: number;
  stages: number;
  sections: { outcome: string; entries: List<Ref & { step: number; reasons: string[] }>; events: number }[];
  losses: List<string>;
  warnings: List<string>;
  notes: List<string>;
};

export type Effect = { deletes: string[]; later: string[]; held: string[]; orphans: string[]; warnings: string[] };
export type Advice = { risk: "safe" | "reversible" | "destructive"; text: string; command?: string; effect?: Effect };
export type RootCause = {
  number: number;
  code: string;
  object: Ref;
  reason: string;
  latent?: boolean;
  evidence: string[] | null;
  advice: Advice[] | null;
  reach?: { alike: List<Ref>; stuck: List<Ref>; broken: List<Ref> };
};

export type Why = {
  drawing: Drawing;
  subject: Ref;
  state: "live" | "terminating" | "stuck";
  causes: List<RootCause>;
  origins: List<Ref & { reason: string }>;
  users: List<Ref & { reason: string }>;
  notes: string[];
  notSeen: string[];
};

export type Survey = {
  drawing: Drawing;
  stuck: number;
  broken: number;
  causes: List<RootCause>;
  terminating: List<Ref>;
  notes: string[];
  notSeen: string[];
};

export type Release = { namespace: string; name: string };
export type Candidates = { releases: List<Release>; namespaces: List<Ref>; claims: List<Ref> };

export type Audit = {
  drawing: Drawing;
  groups: { code: string; severity: Severity; advice: string; findings: List<Ref & { reason: string }> }[];
  examined: number;
  elsewhere: number;
};

export type ChangeLine = Ref & { step: number; what: string; missed?: boolean; earlier?: string[]; later?: string[] };

export type Replay = {
  drawing: Drawing;
  episodes: List<{ id: number; began: string; steps: number; first: ChangeLine }>;
  episode: number;
  step: number;
  steps: number;
  changes: ChangeLine[];
};

export type Reference = Ref & { uid: string; controller?: boolean; blocking?: boolean; fault?: string };

export type Detail = {
  node: Node;
  deleted?: string;
  owners: Reference[];
  dependents: List<Reference>;
  links: List<Ref & { relation: string; inward?: boolean }>;
  release?: Release;
  conditions: { type: string; status: string; reason?: string; message?: string }[];
  events: List<{ time?: string; type: string; reason: string; message: string }>;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  yaml: string;
  omitted?: string;
};

export type Overview = {
  version: string;
  title: string;
  live: boolean;
  lessons?: boolean;
  objects: number;
  namespaces: Tally[];
  opening: string;
  unknownContext?: string;
  lost?: string;
  gaps: string[];
};

export type Screen = {
  overview: Overview;
  namespace: string;
  absence?: string;
  graph?: Graph;
  plan?: Plan;
  why?: Why;
  audit?: Audit;
  replay?: Replay;
  detail?: Detail;
  candidates?: Candidates;
  survey?: Survey;
  subjectGone?: boolean;
};

export type Blackboard = {
  lessons: { id: string; title: string }[];
  id: string;
  page: {
    number: number;
    pages: number;
    text: string;
    show: { view?: string; object?: string; links?: boolean };
    do: string;
    commands: string;
    setup: string;
  };
  connect: string;
};
