// What the page reads of the API's answers. /api/v1/openapi.json has them whole.

declare const Chart: typeof import("chart.js").Chart | undefined;

type Child = Node | string | false | undefined;
type Tone = "good" | "warn" | "bad" | "faint";

interface Path {
  name: string; peer?: string; transport: string; state: string; error: string | null; warm: boolean;
  wire: string; wire_reason?: string; settings: Record<string, string | number | boolean>;
  tx: { device?: string }; rx: { device?: string };
  throughput_bps?: number; loss_ratio?: number; rtt_mean_seconds?: number;
}
interface Port {
  host?: string; device: string; netns?: string; up: boolean; speed_bps?: number; pre_fec_error_ratio?: number;
  counters?: Record<string, number>; module?: { lanes: { rx_power_watts?: number }[] };
}
interface Core { cpu: number; isolated: boolean; threads: number; busy_ratio?: number; useful_ratio?: number }
interface Status {
  paths: Path[]; ports: Port[]; cpus: Core[]; reload_error?: string;
  pauses: { holder: string }[]; fleet: { locked_by?: string; name_conflict?: string; certificate_error?: string };
  sweeps: { running?: string }; store: { error?: string };
}
interface Moment { time: number; status: Status }

interface HostChange { what: string; before?: string; after?: string }
interface Identity { path: string; transport: string; cell: string; measure?: string; settings: Record<string, string | number | boolean> }
interface Finding { verdict: string; value: number; baseline?: number; change_ratio?: number; under_minimum?: boolean }
interface Comparison { summary: string; measures?: Record<string, Finding> }
interface Cell extends Identity {
  status: string; flags: string[]; notes: string[]; error?: string; wire: string; limited_by: string;
  verdict: string; comparison?: Comparison;
  measures: Record<string, { value: number; std?: number; min: number; max: number } | undefined>;
  trials: { ports?: { host?: string; device: string; netns?: string }[] }[];
}
interface Cliff { path: string; cell?: string; from_size: number; to_size: number; drop_ratio: number }
interface Heading {
  id: string; name?: string; state: string; error?: string; store_error?: string; pinned: boolean;
  created: string; waiting_for?: string; progress: { done: number; total: number }; verdicts: Record<string, number>;
  import?: { formats: string[]; notes: string[] };
}
interface Sweep extends Heading {
  cells: Cell[]; cliffs: Cliff[]; skipped: (Identity & { reason: string })[]; host: { ports?: Port[] };
}
interface Regression extends Identity { sweep: string; since: string; regressed_measure?: string; comparison: Comparison }

interface Point { sweep: string; time: string; value: number; verdict: string; host_changes?: HostChange[] }
interface Step { index: number; before: number; after: number; time: string; sweep: string; host_changes?: HostChange[] }
interface CellHistory { cells: Identity[]; measure?: string; points?: Point[]; changes?: Step[] }

interface XY { x: number; y: number | null; suspect?: boolean }
interface Line {
  label: string; points: XY[]; hue: number;
  kind?: "curve" | "trace" | "reference" | "marks" | "low" | "high";
}
interface Axis { title: string; format: (value: number) => string; log?: boolean; ticks?: number[]; min?: number; max?: number; suggestedMax?: number }

/** A view fills its element. It stops when the signal does, and may be told of each new status. */
interface Context { root: HTMLElement; parameters: URLSearchParams; signal: AbortSignal }
type Listener = (moments: Moment[], regressions: Regression[]) => void;
