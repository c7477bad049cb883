import type { Dashboard } from "@grafana/schema";

// JSON has an enum's value, where the types want its member.
type AsJson<T> = T extends string ? (string extends T ? string : `${T}`)
  : T extends number ? number
  : T extends (infer Item)[] ? AsJson<Item>[]
  : T extends object ? { [Key in keyof T]: AsJson<T[Key]> }
  : T;

export type DashboardJson = AsJson<Dashboard>;
