/* What a trial's GPUs did, and how its NICs reached them. */
#include "daemon/sweeps/judge.h"

static void name_gpu(const struct end_evidence *end, struct text *name)
{
	text_add(name, "GPU");
	if (end->gpu.use.index.known)
		text_addf(name, " %ju", (uintmax_t)end->gpu.use.index.value);
	if (*end->host)
		text_addf(name, " at %s", end->host);
}

static void check_condition(const struct gpu_evidence *gpu, const char *name, struct trial *trial)
{
	if (gpu->others)
		trial_note(trial, FLAG_GPU_SHARED, "Other processes on %s: %ju.", name,
			   (uintmax_t)gpu->others);
	if (*gpu->throttled_by)
		trial_note(trial, CAUSE_GPU_THROTTLED, "%s was throttled by %s.", name,
			   gpu->throttled_by);
}

static void check_distance(const struct gpu_use *use, const char *name, struct trial *trial)
{
	auto_text struct text nearer = { 0 };

	if (use->distance == PCI_DISTANCE_UNKNOWN || pci_is_switched(use->distance) ||
	    (!use->nearer_gpu.known && !use->crosses_cpu))
		return;
	if (use->nearer_gpu.known)
		text_addf(&nearer, " GPU %ju is nearer.", (uintmax_t)use->nearer_gpu.value);
	trial_note(trial, CAUSE_FAR_GPU, "%s is %s from the NIC %s%s.%s", name,
		   pci_distance_names[use->distance], use->nic,
		   use->crosses_cpu ? ", so GPUDirect goes through the CPU, which NCCL avoids" : "",
		   text_string(&nearer));
}

/* A note that both ends give for one GPU is kept once. With sockets, staging is no news. */
void judge_gpu(const struct evidence *evidence, struct trial *trial)
{
	for_each_role(role) {
		const struct gpu_evidence *gpu = &evidence->end[role].gpu;
		auto_text struct text name = { 0 };

		name_gpu(&evidence->end[role], &name);
		check_condition(gpu, name.data, trial);
		check_distance(&gpu->use, name.data, trial);
		if (*gpu->use.staged_because && !transports[evidence->transport].kernel_routed)
			trial_note(trial, CAUSE_STAGED, "The memory of %s was staged: %s.",
				   name.data, gpu->use.staged_because);
	}
}
