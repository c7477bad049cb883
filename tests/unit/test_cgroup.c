#include "common/text.h"
#include "host/cputime.h"
#include "tests/unit/unit.h"

/* Writes the two tables of a process whose one cgroup file system is on FOLDER/@name/cg. */
static struct cgroup member_of(const char *name, const char *memberships, const char *root,
			       const char *type)
{
	auto_text struct text procfs = { 0 }, mounts = { 0 };
	struct cgroup cgroup;

	text_addf(&procfs, "%s/%s", unit_folder(), name);
	text_addf(&mounts,
		  "21 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
		  "30 21 0:26 %s %s/cg ro,nosuid shared:9 master:2 - %s\n"
		  "31 21 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n",
		  root, procfs.data, type);
	unit_write(unit_folder(), memberships, "%s/self/cgroup", name);
	unit_write(unit_folder(), mounts.data, "%s/self/mountinfo", name);
	cgroup_find(&cgroup, procfs.data);
	return cgroup;
}

static void expect(const struct cgroup *cgroup, double cpus, uint64_t throttled)
{
	struct cpu_quota quota = cgroup_read_quota(cgroup);

	assert_near(quota.cpus, cpus, 1e-9);
	assert_int_equal(quota.throttled, throttled);
}

TEST(cgroup_quotas_are_read_up_to_the_mount_point)
{
	struct cgroup cgroup = member_of("unit", "0::/a.slice/b.service\n", "/", "cgroup2 none rw");

	unit_write(unit_folder(), "1000 100000\n", "unit/cpu.max");
	unit_write(unit_folder(), "max 100000\n", "unit/cg/a.slice/b.service/cpu.max");
	expect(&cgroup, 0, 0);
	unit_write(cgroup.folder, "150000 100000\n", "../cpu.max");
	unit_write(cgroup.folder, "nr_throttled 3\nthrottled_usec 700\n", "../cpu.stat");
	expect(&cgroup, 1.5, 700000);
	unit_write(cgroup.folder, "25000 50000\n", "cpu.max");
	unit_write(cgroup.folder, "nr_throttled 1\nthrottled_usec 20\n", "cpu.stat");
	expect(&cgroup, 0.5, 720000);
	unit_write(cgroup.folder, "throttled_usec 710\n", "cpu.stat.local");
	expect(&cgroup, 0.5, 710000);
}

TEST(cgroup_version_1_may_have_only_the_containers_own_mounted)
{
	static const char memberships[] = "3:cpuset:/x\n2:cpu,cpuacct:/pods/p1\n0::/y\n";
	struct cgroup cgroup = member_of("v1", memberships, "/pods/p1", "cgroup c rw,cpu,cpuacct");

	unit_write(unit_folder(), "-1\n", "v1/cg/cpu.cfs_quota_us");
	unit_write(unit_folder(), "100000\n", "v1/cg/cpu.cfs_period_us");
	unit_write(unit_folder(), "nr_periods 9\nthrottled_time 1234\n", "v1/cg/cpu.stat");
	expect(&cgroup, 0, 0);
	unit_write(unit_folder(), "30000\n", "v1/cg/cpu.cfs_quota_us");
	expect(&cgroup, 0.3, 1234);

	cgroup = member_of("v1", memberships, "/pods/p", "cgroup c rw,cpu,cpuacct");
	assert_string_equal(cgroup.folder, "");
	expect(&cgroup, 0, 0);
}

TEST(cgroup_names_are_escaped_only_in_the_table_of_mounts)
{
	struct cgroup cgroup = member_of("escaped", "2:cpu:/a\\x2db.slice/c d/e\n",
					 "/a\\134x2db.slice/c\\040d", "cgroup c rw,cpu");

	unit_write(unit_folder(), "50000\n", "escaped/cg/e/cpu.cfs_quota_us");
	unit_write(unit_folder(), "100000\n", "escaped/cg/e/cpu.cfs_period_us");
	expect(&cgroup, 0.5, 0);
}

TEST(cgroup_tables_that_make_no_sense_give_no_quota)
{
	static const char *const tables[] = { "", "\n", "0", "0:", "1:cpu", "1:cpuset:/\n" };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		assert_string_equal(member_of("odd", tables[i], "/", "cgroup2 none rw").folder, "");
	assert_string_equal(member_of("odd", "0::/\n", "/", "cgroup2").folder, "");
}

static bool hides_kernel_threads(const char *procfs)
{
	static struct softirq_threads threads;

	softirq_threads_find(&threads, procfs, &(cpu_set_t){ 0 });
	return threads.hidden;
}

TEST(only_a_pid_namespace_counts_as_hiding_the_kernels_threads)
{
	auto_text struct text procfs = { 0 };

	text_addf(&procfs, "%s/pids", unit_folder());
	assert_false(hides_kernel_threads(procfs.data));
	unit_write(unit_folder(), "warmwired\n", "pids/1/comm");
	assert_true(hides_kernel_threads(procfs.data));
	unit_write(unit_folder(), "kthreadd\n", "pids/2/comm");
	assert_false(hides_kernel_threads(procfs.data));
}
