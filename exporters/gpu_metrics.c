/* The metrics of a path's GPU. The label "path" must be set. */
#include "exporters/metrics.h"

static void expose_condition(struct exposition *out, const struct path *path,
			     const struct gpu_report *gpu)
{
	const struct setting *workload = setting_find("workload");
	size_t mark = exposition_label(out, "name", gpu->name);

	exposition_label(out, "workload", workload->choices[path->config.settings.workload]);
	for_each_role(role)
		exposition_label(out, role == ROLE_TX ? "tx_memory" : "rx_memory",
				 runner_reply(&path->runner, role, OP_OPEN)->worker.memory);
	expose_count(out, METRIC_GPU_INFO, 1);
	exposition_unlabel(out, mark);
	if (gpu->clock_hertz)
		expose_real(out, METRIC_GPU_CLOCK, (double)gpu->clock_hertz);
	if (gpu->other_processes.known)
		expose_real(out, METRIC_GPU_OTHERS, (double)gpu->other_processes.value);
	if (*gpu->throttled_by)
		expose_count_with(out, METRIC_GPU_THROTTLED, "cause", gpu->throttled_by, 1);
	if (path->config.settings.workload)
		expose_real(out, METRIC_GPU_BUSY, path->meter.gpu_busy_ratio);
}

static void expose_end(struct exposition *out, const struct path *path, enum role role)
{
	const struct gpu_report *gpu = runner_gpu(&path->runner, role);
	size_t mark;

	if (!gpu || !gpu->use.index.known)
		return;
	mark = exposition_label_number(out, "gpu", gpu->use.index.value);
	exposition_label(out, "end", role_name(role));
	exposition_label(out, "distance",
			 gpu->use.distance == PCI_DISTANCE_UNKNOWN
				 ? "unknown"
				 : pci_distance_names[gpu->use.distance]);
	expose_count(out, METRIC_GPU_END, 1);
	exposition_unlabel(out, mark);
}

void expose_gpu(struct exposition *out, const struct path *path, const struct path_totals *totals)
{
	const struct settings *settings = &path->config.settings;
	const uint64_t *count = totals->tally[ROLE_RX].count;
	const struct gpu_report *gpu = runner_gpu(&path->runner, settings_gpu_end(settings));
	size_t mark;

	if (!settings_use_gpu(settings))
		return;
	for_each_role(role)
		if (!path_is_quiet(path))
			expose_end(out, path, role);
	mark = exposition_label(out, "gpu",
				setting_format(setting_find("gpu"),
					       settings_gpu(settings, settings_gpu_end(settings)))
					.text);
	if (gpu && !path_is_quiet(path))
		expose_condition(out, path, gpu);
	if (settings_need_gpu(settings, ROLE_RX))
		expose_time(out, METRIC_GPU_STALL, count[COUNT_GPU_STALL_NS]);
	if (settings->workload) {
		expose_count(out, METRIC_GPU_CALLS, count[COUNT_GPU_CALLS]);
		expose_real(out, METRIC_GPU_OPERATIONS, totals->gpu_operations);
	}
	exposition_unlabel(out, mark);
}
