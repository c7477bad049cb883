/* The doctor's check of a GPU. It runs the self-test, so that this program needs no CUDA. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/doctor.h"
#include "cli/tool.h"
#include "common/programs.h"
#include "gpu/gpu.h"

static struct quantity number_text(uint64_t number)
{
	struct quantity text;

	snprintf(text.text, sizeof(text.text), "%ju", (uintmax_t)number);
	return text;
}

static void take_line(struct doctor *doctor, const char *line)
{
	const char *finding = line + strcspn(line, " ");

	if (!strncmp(line, "ok ", strlen("ok "))) {
		report(doctor, LEVEL_OK, "%s", finding + 1);
	} else if (*finding) {
		report(doctor, LEVEL_WARNING, "%s", finding + 1);
		remedy(doctor, "see what nvidia-smi and the kernel's log say");
	}
}

void check_gpu(struct doctor *doctor, const struct settings *settings)
{
	const char *program = "./" GPU_TEST_PROGRAM;
	auto_text struct text printed = { 0 };
	struct error error;
	char *rest;
	int rc;

	if (programs_enter_folder() < 0 || access(GPU_TEST_PROGRAM, X_OK) < 0) {
		report(doctor, LEVEL_WARNING, "there is no GPU support");
		remedy(doctor, "install the package warmwire-cuda, or configure --with-cuda");
		return;
	}
	rc = tool_read(WORDS(program, number_text(settings->gpu).text,
			     number_text(settings->gemm_dim).text,
			     number_text(settings->fft_len).text),
		       &printed, &error);
	if (rc < 0 && !strstr(text_string(&printed), "failed ")) {
		report(doctor, LEVEL_WARNING, "%s", error.message);
		remedy(doctor,
		       "check that the CUDA libraries which it was built with are installed");
	}
	for (rest = printed.data; rest;)
		take_line(doctor, strsep(&rest, "\n"));
}
