import type { AnnotationQuery, Dashboard } from "@grafana/schema";

// JSON has an enum's value, where the types want its member.
type AsJson<T> = T extends string ? (string extends T ? string : `${T}`)
  : T extends number ? number
  : T extends (infer Item)[] ? AsJson<Item>[]
  : T extends object ? { [Key in keyof T]: AsJson<T[Key]> }
  : T;

// A data source adds its own members to an annotation, which the types leave out.
type PrometheusAnnotation = AnnotationQuery & { expr: string; titleFormat: string; textFormat?: string };

export type DashboardJson = AsJson<Omit<Dashboard, "annotations"> & { annotations?: { list: PrometheusAnnotation[] } }>;
