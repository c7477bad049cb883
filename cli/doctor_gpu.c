/* The doctor's check of a GPU. It runs the self-test, so that this program needs no CUDA. */
#include <string.h>
#include <unistd.h>

#include "cli/doctor.h"
#include "cli/tool.h"
#include "common/programs.h"
#include "gpu/gpu.h"

/* Each line begins with the word "ok" or "failed". Returns whether this one is a failure. */
static bool take_line(struct doctor *doctor, char *line)
{
	bool ok = !strcmp(strsep(&line, " "), "ok");

	if (!line)
		return false;
	report(doctor, ok ? LEVEL_OK : LEVEL_WARNING, "%s", line);
	if (!ok)
		remedy(doctor, "see what nvidia-smi and the kernel's log say");
	return !ok;
}

void check_gpu(struct doctor *doctor, const struct settings *settings)
{
	const char *program = "./" GPU_TEST_PROGRAM;
	auto_text struct text printed = { 0 };
	struct error error;
	bool explained = false;
	int rc;

	if (programs_enter_folder() < 0 || access(GPU_TEST_PROGRAM, X_OK) < 0) {
		report(doctor, LEVEL_WARNING, "there is no GPU support");
		remedy(doctor, "install the package warmwire-cuda, or configure --with-cuda");
		return;
	}
	rc = tool_read(WORDS(program, number_word(settings->gpu).text,
			     number_word(settings->gemm_dim).text,
			     number_word(settings->fft_len).text),
		       &printed, &error);
	for (char *rest = printed.data; rest;)
		explained |= take_line(doctor, strsep(&rest, "\n"));
	if (rc < 0 && !explained) {
		report(doctor, LEVEL_WARNING, "%s", error.message);
		remedy(doctor,
		       "check that the CUDA libraries which it was built with are installed");
	}
}
