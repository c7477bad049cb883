// What the page reads of the API's answers. /api/v1/openapi.json has them whole.

declare const Chart: typeof import("chart.js").Chart | undefined;

type Child = Node | string | false | undefined;
type Field = Child | Child[];
type Pager = ReturnType<typeof import("./dom.js").pager>;
type Actions = ReturnType<typeof import("./dom.js").actions>;
type Tone = "good" | "warn" | "bad" | "faint";

interface End { host?: string; device?: string; netns?: string }
interface Path {
  name: string; peer?: string; transport: string; state: string; error: string | null; warm: boolean;
  wire: string; wire_reason?: string; settings: Record<string, string | number | boolean>;
  tx: End; rx: End;
  restarts: number; throughput_bps?: number; minute_loss_ratio?: number; retransmit_ratio?: number;
  rtt_mean_seconds?: number; network_rtt_seconds?: number; flows?: Record<string, number>; degraded?: boolean;
}
interface Flow {
  flow: number; port?: number; rx_port?: number; state: string; hops: string[]; reached: boolean;
  changes: number; sent: number; lost: number; rtt_seconds?: number;
}
interface Incoming { path: string; from: string; use: string; received_bytes: number; rx: { device?: string } }
interface Port {
  host?: string; device: string; netns?: string; up: boolean; speed_bps?: number; pre_fec_error_ratio?: number;
  counters?: Record<string, number>; module?: { lanes: { rx_power_watts?: number }[] };
}
interface Core { cpu: number; isolated: boolean; threads: number; busy_ratio?: number; useful_ratio?: number }
interface Status {
  started: string; incidents: Incident[]; paths: Path[]; lent: Incoming[]; ports: Port[]; cpus: Core[];
  reload_error?: string; sample_errors: Record<string, string>; pauses: { holder: string; keep_warm: boolean; until?: string }[];
  fleet: { locked_by?: string; name_conflict?: string; certificate_error?: string };
  sweeps: { running?: string }; store: { error?: string; damage?: string };
}

/** A path, a port or a core. */
interface Subject { path?: string; peer?: string; device?: string; netns?: string; cpu?: number | string }
interface Period { began: string; ended: string | null }
interface Beside { what: string; device?: string; host?: string; cpu?: number; rise?: number; before?: string; after?: string }
interface Incident extends Subject, Period {
  id: string; kind: string; detected: string; last_seen: string; outcome?: string; episodes?: number;
  usual?: number; blame: string; summary?: string; beside: Beside[];
}
interface IncidentPage { incidents: Incident[]; next?: string }
interface HostEvent extends Period { id: string; kind: string; summary: string }
interface EventPage { events: HostEvent[]; next?: string }
interface Series {
  step_seconds: number; times: string[]; store_error?: string;
  measures: Record<string, (number | null)[]>; worst: Record<string, (number | null)[] | undefined>;
}

interface Place { kind: string; from?: string; to?: string; address?: string; host?: string; device?: string }
interface Fault extends Place, Period {
  symptom: string; summary?: string; value?: number; flows_bad: number; flows_good: number; alternatives?: Place[]; paths?: { host: string }[];
}
interface FleetHost {
  host: string; up: boolean; version?: string; config?: string; config_differs?: boolean; open_incidents?: number;
  reason?: string; error?: string; reload_error?: string; hosts_error?: string; store_error?: string;
}
interface FabricNode { host?: string; addresses?: string[]; tier: number }
interface FabricMap { nodes: FabricNode[]; links: { from: number; to: number }[] }
interface FleetReport { time: string; self: string; hosts: FleetHost[]; faults: Fault[]; map?: FabricMap }

interface HostChange { what: string; before?: string; after?: string }
interface Identity { path: string; peer?: string; transport: string; cell: string; measure?: string; settings: Record<string, string | number | boolean> }
interface Finding { verdict: string; value: number; baseline?: number; limit?: number; change_ratio?: number; threshold_ratio?: number; under_minimum?: boolean; over_maximum?: boolean; doubt?: string }
interface Comparison {
  limits?: Record<string, { state: string; measure: string; value?: number; limit: number }>;
  summary: string; measures?: Record<string, Finding>; basis?: string; baseline_sweeps?: number; since?: string; host_changes?: HostChange[];
}
interface CellSide { status: string; flags: string[]; measures: Record<string, { value: number; std?: number; min: number; max: number } | undefined> }
interface CellPair extends Identity { verdict: string; comparison?: Comparison; before?: CellSide; after?: CellSide }
interface SideBySide { before: string; after: string; cells: CellPair[] }
interface Cell extends Identity, CellSide {
  notes: string[]; error?: string; wire: string; limited_by: string;
  verdict: string; comparison?: Comparison;
  trials: { ports?: { host?: string; device: string; netns?: string }[] }[];
}
interface Cliff { path: string; cell?: string; from_size: number; to_size: number; drop_ratio: number }
type SweepRequest = Record<string, unknown>;
interface Mesh { kind: string; outcome: string; host?: string }
interface Heading {
  id: string; name?: string; state: string; error?: string; store_error?: string; pinned: boolean;
  created: string; waiting_for?: string; progress: { done: number; total: number }; verdicts: Record<string, number>;
  import?: { formats: string[]; notes: string[] }; request?: SweepRequest; labels: Record<string, string>; mesh?: Mesh;
}
interface Sweep extends Heading {
  cells: Cell[]; cliffs: Cliff[]; skipped: (Identity & { reason: string })[]; host: { ports?: Port[] };
}
interface Regression extends Identity {
  first_sweep: string; since: string; sweep: string; time: string; regressed_measure?: string; comparison: Comparison; acceptable: boolean;
}

interface Point {
  sweep: string; time: string; value: number; verdict: string; flags?: string[]; host_changes?: HostChange[];
  pinned?: boolean; accepted?: boolean; measure_verdict: string; baseline?: number; limit?: number;
}
interface Gap { sweep: string; time: string; reason: string; host_changes?: HostChange[] }
interface Step { index: number; before: number; after: number; sweep: string }
interface Trend extends Identity {
  measure: string; measures: string[]; points: Point[]; gaps: Gap[]; changes: Step[]; more_points?: boolean; regression?: Regression;
}
interface CellHistory extends Partial<Trend> { cells: Identity[]; more_cells?: boolean; paths?: string[] }

// The page's own.

/** A place on the map: one node, or the two ends of a link. */
interface Accusation { place: Place; role: string; sign: string; ends: FabricNode[] }
/** A switch or a bundle of them, by its centre. It has `room` up to its neighbours. */
interface Box { members: FabricNode[]; label: string; x: number; y: number; width: number; room: number }
type Neighbours = (node: FabricNode) => FabricNode[];

/** A click on it leads to `href`. Its tooltip has `words` in place of its value. */
interface XY { x: number; y: number | null; worst?: number; suspect?: boolean; href?: string; words?: string }
/** The legend leaves out a `minor` line. */
interface Line {
  label: string; points: XY[]; hue: number; minor?: boolean; tone?: Tone; symbol?: import("chart.js").PointStyle;
  kind?: "curve" | "dots" | "bars" | "trace" | "worst" | "reference" | "limit" | "marks" | "level" | "highlight" | "events" | "low" | "high";
}
/** Whatever is drawn, the axis ends no higher than its `ceiling`. One that has `rows` lists names from the top. */
interface Axis {
  title: string; format: (value: number) => string; log?: boolean; time?: boolean; ticks?: number[]; rows?: number;
  min?: number; max?: number; suggestedMax?: number; ceiling?: number;
}
/** Names of settings. Those among the `axes` have several values, which for the `words` have no order. */
interface Variation { axes: string[]; words: string[]; telling: string[] }
/** A sweep's cells beside those of the `other`. If there is none, each is the `after` of its pair. */
interface Result { sweep: Sweep; pairs: CellPair[]; compared: boolean; other?: string; variation: Variation }
interface ResultChart { title: string; lines: Line[]; x: Axis; y: Axis; remarks: string[] }
/** Where one side of a pair is, along the axis of a setting. */
type Placing = (pair: CellPair, side: CellSide | undefined) => number;
/** A shaded stretch of the x axis, with words for its start and its end. */
interface Band { from: number; to: number; tone: Tone; labels?: string[] }

/** With an error, the body is incomplete or the last that was had. While `loading`, it is absent or of other times. */
interface Answer<T> { body?: T; error?: string; loading?: boolean }
type Ask = (route: string, terms: { maxAge: number; times?: Span["times"] }, version?: string) => Answer<any>;

/** A stretch of time in milliseconds, how the API is asked for it, and how long an answer is good for. */
interface Span { from: number; to: number; times: { since: string; until?: string }; maxAge: number }
interface Past { incidents: Incident[]; events: HostEvent[]; loading?: boolean; cut: boolean; error?: string }
interface Trace { subject: Subject; answer: Answer<Series> }
interface TrendRow { key: string; time: string; fields: () => Field[] }
interface PortReading { time: number; ports: Port[] }

/** The latest status and its time. `recent` ended in the last hour, and `version` changes when something begins or ends. */
interface Live { status: Status; now: number; recent?: Incident[]; recentError?: string; version: string; earlier: PortReading }

/** A view fills its element, and stops when the signal does. If it has a listener, that hears each status, answer and redraw(). */
interface Context { root: HTMLElement; parameters: URLSearchParams; signal: AbortSignal; ask: Ask; redraw: () => void }
type Listener = (live: Live) => void;
