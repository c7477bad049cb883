#include "tests/unit/simulated_path.h"

#include <math.h>

#define PACKET_BYTES 1000
#define ECHOES_PER_SECOND 4
#define SENDS_PER_SECOND 100
#define LARGEST_BUNDLE 64

static double uniform(struct simulated_path *path)
{
	return erand48(path->seed);
}

static double normal(struct simulated_path *path)
{
	return sqrt(-2 * log(1 - uniform(path))) * cos(2 * M_PI * uniform(path));
}

static double poisson(struct simulated_path *path, double mean)
{
	double product = uniform(path), count = 0;

	if (mean > 100)
		return round(fmax(mean + sqrt(mean) * normal(path), 0));
	for (double least = exp(-mean); product > least; count++)
		product *= uniform(path);
	return count;
}

struct simulated_path *simulated_path_create(uint64_t rate, bool reliable, unsigned short seed)
{
	struct simulated_path *path = must_calloc(1, sizeof(*path));

	path->weather = FAIR_WEATHER;
	path->packets_per_second = (double)rate / 8 / PACKET_BYTES;
	path->now = DAY;
	path->seed[2] = path->seed[1] = seed;
	path_detectors_init(&path->detectors);
	path->detectors.traits = (struct path_traits){
		.reliable = reliable,
		.has_peer = true,
		.rate = rate,
		.piece_time = (uint64_t)((double)SECOND / path->packets_per_second),
	};
	simulate_condition(path, (struct path_condition){ .state = CONDITION_WARM });
	return path;
}

void simulated_path_free(struct simulated_path *path)
{
	for (enum incident_kind kind = 0; kind < PATH_KINDS; kind++)
		incident_free(&path->incident[kind]);
	path_detectors_free(&path->detectors);
	free(path);
}

static bool is_open(const struct simulated_path *path, enum incident_kind kind)
{
	return path->incidents[kind] && incident_is_open(&path->incident[kind]);
}

static void open_incident(struct simulated_path *path, enum incident_kind kind)
{
	const struct finding *finding = path_finding(&path->detectors, kind);
	struct incident *incident = &path->incident[kind];

	if (incident_is_rejoined(incident, finding, 0)) {
		path->earlier[kind] = incident_episodes_so_far(incident);
		return;
	}
	path->earlier[kind] = (struct earlier_episodes){ 0 };
	path->incidents[kind]++;
	incident->kind = kind;
	incident_begin(incident, finding, 0);
	incident->detected = path->now;
}

static void report(struct simulated_path *path)
{
	for (enum incident_kind kind = 0; kind < PATH_KINDS; kind++) {
		const struct finding *finding = path_finding(&path->detectors, kind);
		bool was_open = is_open(path, kind);

		if (finding->open && !was_open)
			open_incident(path, kind);
		if (finding->open || was_open)
			incident_follow(&path->incident[kind], &path->earlier[kind], finding, 0);
	}
}

void simulate_condition(struct simulated_path *path, struct path_condition condition)
{
	path_detectors_note(&path->detectors, &condition, path->now);
	report(path);
}

static struct round_trip echo(struct simulated_path *path)
{
	const struct weather *weather = &path->weather;
	double network = weather->network * exp(weather->jitter * normal(path));
	double far = 30e-6 + weather->host_wait * uniform(path);
	double near = 30e-6 + weather->host_wait * uniform(path);
	struct round_trip echo;

	if (uniform(path) < weather->spikes)
		network += 0.05 * uniform(path);
	echo = (struct round_trip){ .total = (uint64_t)(1e9 * (network + far + near)) };
	if (!weather->unstamped) {
		echo.network = (uint64_t)(1e9 * network);
		echo.far = (uint64_t)(1e9 * far);
	}
	return echo;
}

static double lose(struct simulated_path *path, double sent)
{
	double bundle = fmin(fmax(floor(sent / SENDS_PER_SECOND), 1), LARGEST_BUNDLE);

	if (path->weather.silent)
		return sent;
	return fmin(poisson(path, sent * path->weather.loss) +
			    bundle * poisson(path, sent / bundle * path->weather.bundle_loss),
		    sent);
}

static void simulate_second(struct simulated_path *path)
{
	double due = path->fraction + path->packets_per_second * path->weather.carried;
	double sent = floor(due), lost = lose(path, sent);
	struct path_interval interval = { .from = path->now, .to = path->now + SECOND };
	struct counted counted = { interval.from, interval.to, lost, sent };
	bool reliable = path->detectors.traits.reliable;

	path->fraction = due - sent;
	interval.sent_bytes = sent * PACKET_BYTES;
	interval.received_bytes =
		(reliable && !path->weather.silent ? sent : sent - lost) * PACKET_BYTES;
	if (reliable) {
		interval.retransmits = counted;
	} else {
		interval.loss = path->pending[0];
		path->pending[0] = path->pending[1];
		path->pending[1] = counted;
	}
	while (interval.echoes <
	       fmin(ECHOES_PER_SECOND * (1 + path->detectors.traits.extra_echoes), sent - lost))
		interval.echo[interval.echoes++] = echo(path);
	path->now = interval.to;
	path_detectors_add(&path->detectors, &interval);
	report(path);
}

void simulate(struct simulated_path *path, unsigned int seconds)
{
	while (seconds--)
		simulate_second(path);
}

unsigned int simulate_until(struct simulated_path *path, enum incident_kind kind, bool open,
			    unsigned int limit)
{
	unsigned int seconds = 0;

	for (; seconds < limit && is_open(path, kind) != open; seconds++)
		simulate_second(path);
	return seconds;
}

static void rest(struct simulated_path *path, uint64_t time)
{
	simulate_condition(path, (struct path_condition){ .state = CONDITION_RESTING });
	path->now += time;
	memset(path->pending, 0, sizeof(path->pending));
	simulate_condition(path, (struct path_condition){ .state = CONDITION_WARM });
}

/*
 * Loss of up to 2 in 100,000, singly and in bundles, and fifty times that in retransmits; round
 * trips that drift, scatter and spike; hosts that are busy for hours; a sender that is frozen for a
 * second; and a sweep in each hour.
 */
void simulate_sound_day(struct simulated_path *path)
{
	double background = path->detectors.traits.reliable ? 5e-4 : 1e-5;

	for (int hour = 0; hour < 24; hour++) {
		path->weather.loss = background * uniform(path);
		path->weather.bundle_loss = background * uniform(path);
		path->weather.network = 20e-6 + 200e-6 * uniform(path);
		path->weather.jitter = 0.6 * uniform(path);
		path->weather.spikes = 0.1 * uniform(path);
		path->weather.host_wait = uniform(path) < 0.3 ? 2e-3 : 0;
		simulate(path, 1800);
		path->weather.carried = 0;
		simulate(path, 1);
		path->weather.carried = 1;
		simulate(path, 1799);
		rest(path, MINUTE);
	}
}
