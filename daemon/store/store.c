#include "daemon/store/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/log.h"
#include "daemon/store/schema.h"
#include "daemon/store/sql.h"

/* "WWir", which tells the file from other programs' databases. */
#define APPLICATION_ID 1465346418

#define SPELL(number) #number
#define NUMBER(number) SPELL(number)

/* A larger file would hold up the start. Its damage is found when it is read. */
#define LARGEST_CHECKED ((off_t)(64 * MIB))

#define MOVE_AWAY "move it away, with its -wal file, and a new one is made"

/* The thread waits for another program's write, but hardly at all once that has proved long. */
#define BUSY_WAIT_MS 1000
#define BUSY_LOOK_MS 20

#define LEAST_ROOM MIB

/* Pages of the write-ahead log, as by SQLite's default. */
#define LONG_LOG 1000

#define PREDECESSOR_WAIT (2 * SECOND)
#define PREDECESSOR_POLL_US 20000

static void set_trouble(struct store *store, const struct error *trouble)
{
	if (store->owes_sweep && !*trouble->message)
		return;
	store->trouble = *trouble;
	store->troubled_at = clock_now();
	store->busy = false;
}

void store_note_damage(struct store *store, const char *column)
{
	if (*store->damage.message)
		return;
	error_format(&store->damage,
		     "the store %.300s has a row whose %s cannot be read, and goes on without it",
		     store->file, column);
	log_daemon(LOG_ERR, "%s", store->damage.message);
}

static void refuse(struct store *store, const char *why, const char *remedy)
{
	struct error trouble;

	error_format(&trouble, "the store %.300s %s, and is left alone; %s", store->file, why,
		     remedy);
	set_trouble(store, &trouble);
	store->failed = store->refused = true;
}

/* Our statements are right for our tables, so a plain error means that those have changed. */
void store_fail(struct store *store, int code)
{
	int system = store->db ? sqlite3_system_errno(store->db) : 0;
	struct error trouble;

	/* Or that they are yet to be made, and the trouble says why. */
	store->failed |= code == SQLITE_ERROR && store->db && store->outdated;
	if (store->failed)
		return;
	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR) {
		refuse(store, "is damaged", MOVE_AWAY);
		return;
	}
	if (code == SQLITE_FULL || system == ENOSPC)
		error_format(&trouble, "the store %.300s cannot be written: the disk is full",
			     store->file);
	else if (code == SQLITE_BUSY)
		error_format(&trouble,
			     "the store %.300s cannot be written: another program has locked it",
			     store->file);
	else
		error_format(&trouble, "the store %.300s cannot be used: %s", store->file,
			     system && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
				     ? strerror(system)
				     : sqlite3_errstr(code));
	set_trouble(store, &trouble);
	store->failed = true;
	store->busy = code == SQLITE_BUSY;
}

static void execute(struct store *store, const char *sql)
{
	int code = store->failed ? SQLITE_OK : sqlite3_exec(store->db, sql, NULL, NULL, NULL);

	if (code != SQLITE_OK)
		store_fail(store, code);
}

/* Closing would otherwise write what the log holds into the file. */
static void leave_file_alone(struct store *store, bool alone)
{
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, (int)alone, NULL);
}

static void close_file(struct store *store)
{
	if (store->db && store->refused)
		leave_file_alone(store, true);
	sql_forget_statements(store);
	sqlite3_close(store->db);
	store->db = NULL;
	if (store->refused)
		stat(store->file, &store->refused_as);
}

static int make_directory(const char *directory)
{
	auto_free char *partial = must_strdup(directory);

	for (char *slash = partial + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(partial, 0700);
	}
	return mkdir(directory, 0700) < 0 && errno != EEXIST ? -1 : 0;
}

static bool holds_directory(const struct store *store)
{
	struct stat held, named;

	return !store->taken && !fstat(store->lock, &held) && !stat(store->directory, &named) &&
	       held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

static int open_directory(const char *directory)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 && !make_directory(directory))
		fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd;
}

static bool is_locked_by_another(int fd, uint64_t timeout)
{
	uint64_t deadline = clock_now() + timeout;

	while (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		if (clock_now() >= deadline)
			return true;
		usleep(PREDECESSOR_POLL_US);
	}
	return false;
}

/*
 * Each daemon would take the other's running sweep for an interrupted one. A directory that was
 * another's is never tried again, or it would be taken while that daemon restarts.
 */
static int lock_directory(struct store *store, uint64_t timeout, struct error *error)
{
	if (*store->file == ':' || holds_directory(store))
		return 0;
	fd_close(&store->lock);
	if (!*store->directory)
		return error_set(
			error, ENOENT,
			"there is no store, since there is no home directory; set state_dir");
	if (!store->taken) {
		store->lock = open_directory(store->directory);
		if (store->lock < 0)
			return error_from_errno(error, "there is no store: cannot use %.300s",
						store->directory);
		store->taken = is_locked_by_another(store->lock, timeout);
	}
	if (store->taken)
		return error_set(error, EBUSY,
				 "the store %.300s is another daemon's; give this one a state_dir "
				 "of its own",
				 store->file);
	return 0;
}

void store_await_directory(struct store *store)
{
	struct error found_again_on_opening;

	lock_directory(store, PREDECESSOR_WAIT, &found_again_on_opening);
}

/*
 * SQLite writes to a mapped file even to read. On a frozen filesystem that page fault would wait
 * with the process's memory map locked, and so stop the loop's next mmap(). This call changes
 * nothing, and waits for the thaw with no such lock.
 */
static void await_thaw(const struct store *store)
{
	if (store->lock >= 0)
		fremovexattr(store->lock, "user.warmwire.none");
}

static void set_busy_timeout(struct store *store)
{
	if (store->db)
		sqlite3_busy_timeout(store->db, store->busy ? BUSY_LOOK_MS : BUSY_WAIT_MS);
}

static bool passes_check(struct store *store)
{
	auto_rows struct rows rows = sql_query(store, "PRAGMA quick_check(1)", NULL);

	return !rows_next(&rows) || !strcmp(rows_text(&rows, 0), "ok");
}

/* Only reads. Returns whether the file is yet to be given its tables. */
static bool examine(struct store *store, bool thoroughly)
{
	int64_t application = sql_run(store, "PRAGMA application_id", NULL);
	int64_t format = sql_run(store, "PRAGMA user_version", NULL);
	char newer[96];

	snprintf(newer, sizeof(newer), "has format %jd, which is newer than this release's %d",
		 (intmax_t)format, STORE_FORMAT);
	if (!application && !format && !sql_run(store, "SELECT count(*) FROM sqlite_master", NULL))
		return true;
	if (store->failed)
		return false;
	if (format > STORE_FORMAT)
		refuse(store, newer, "upgrade Warmwire, or " MOVE_AWAY);
	else if (application != APPLICATION_ID || format < 1)
		refuse(store, "is not Warmwire's", MOVE_AWAY);
	else if (thoroughly && !passes_check(store))
		store_fail(store, SQLITE_CORRUPT);
	return false;
}

/* Within a transaction. */
static void migrate(struct store *store)
{
	int64_t format = sql_run(store, "PRAGMA user_version", NULL);

	while (format >= 0 && format < STORE_FORMAT)
		execute(store, store_migrations[format++]);
	execute(store, "PRAGMA application_id = " NUMBER(APPLICATION_ID));
	execute(store, "PRAGMA user_version = " NUMBER(STORE_FORMAT));
}

/* A transaction of its own, so that a file with no room to grow stays as it is, and open. */
static void update_format(struct store *store)
{
	if (store->failed || sql_run(store, "PRAGMA user_version", NULL) == STORE_FORMAT)
		return;
	store->outdated = false;
	execute(store, "BEGIN IMMEDIATE");
	migrate(store);
	execute(store, "COMMIT");
	store->outdated = store->failed;
	if (store->failed)
		sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	else
		log_daemon(LOG_NOTICE, "the store %s now has format %d", store->file, STORE_FORMAT);
}

/*
 * With a write-ahead log and no sync at each commit, a transaction survives the daemon's death as
 * soon as it is written. A power cut can lose the last few, and damages nothing.
 */
static void set_up(struct store *store, bool is_new)
{
	execute(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
		       "PRAGMA journal_size_limit = 8000000; PRAGMA temp_store = MEMORY;"
		       "PRAGMA secure_delete = FAST;"
		       "BEGIN IMMEDIATE");
	if (is_new)
		migrate(store);
	execute(store,
		"UPDATE sweeps SET state = 'interrupted' WHERE state IN ('queued', 'running');"
		"COMMIT");
}

/* In place of SQLite's own hook, which has the commit wait for the checkpoint. */
static int on_commit(void *store, sqlite3 *db, const char *name, int pages)
{
	((struct store *)store)->log_is_long = pages >= LONG_LOG;
	return SQLITE_OK;
}

void store_checkpoint(struct store *store)
{
	await_thaw(store);
	store->log_is_long = false;
	if (store->db)
		sqlite3_wal_checkpoint(store->db, "main");
}

static bool is_still_refused(const struct store *store, const struct stat *now)
{
	const struct stat *then = &store->refused_as;

	return store->refused && now->st_ino == then->st_ino && now->st_size == then->st_size &&
	       now->st_mtim.tv_sec == then->st_mtim.tv_sec &&
	       now->st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static void open_file(struct store *store)
{
	struct error trouble = { 0 };
	struct stat file = { 0 };
	bool is_new;
	int code;

	stat(store->file, &file);
	store->failed = is_still_refused(store, &file);
	if (!store->failed && lock_directory(store, 0, &trouble) < 0) {
		set_trouble(store, &trouble);
		store->failed = true;
	}
	if (store->failed)
		return;
	store->refused = store->outdated = false;
	await_thaw(store);
	code = sqlite3_open_v2(store->file, &store->db,
			       SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
			       NULL);
	if (code != SQLITE_OK)
		store_fail(store, code);
	set_busy_timeout(store);
	leave_file_alone(store, true);
	is_new = examine(store, file.st_size < LARGEST_CHECKED);
	set_up(store, is_new);
	update_format(store);
	if (store->refused || (store->failed && !store->outdated)) {
		close_file(store);
		return;
	}
	leave_file_alone(store, false);
	sqlite3_wal_hook(store->db, on_commit, store);
	if (!store->outdated)
		set_trouble(store, &trouble);
	store->failed = false;
	store->damage = trouble;
	store->generation++;
	store->latest_is_stale = store->standing_is_stale = true;
}

void store_init(struct store *store, const char *directory)
{
	/* Its statistics take a lock for each allocation. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	*store = (struct store){ .lock = -1, .file = ":memory:" };
	if (directory) {
		text_copy(store->directory, sizeof(store->directory), directory);
		snprintf(store->file, sizeof(store->file), "%s/" STORE_FILE, store->directory);
	}
}

void store_free(struct store *store)
{
	close_file(store);
	fd_close(&store->lock);
	if (store->latest)
		latest_list_free(store->latest);
	free(store->latest);
}

/* SQLite would go on writing to a file that nobody can open again. */
static void notice_removal(struct store *store)
{
	int moved = false;

	sqlite3_file_control(store->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
	if (!moved)
		return;
	log_daemon(LOG_WARNING, "the store %s was moved or deleted, and is opened anew",
		   store->file);
	sqlite3_wal_checkpoint_v2(store->db, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
	close_file(store);
}

static void begin(struct store *store, bool writing, bool checked)
{
	await_thaw(store);
	store->failed = false;
	if (store->db)
		notice_removal(store);
	if (!store->db)
		open_file(store);
	set_busy_timeout(store);
	if (writing && store->outdated)
		update_format(store);
	if (store->db)
		sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_FKEY, (int)checked, NULL);
	sql_run(store, writing ? "BEGIN IMMEDIATE" : "BEGIN", NULL);
	store->changes = store->db ? sqlite3_total_changes(store->db) : 0;
}

void store_begin(struct store *store)
{
	begin(store, false, true);
}

/* SQLite waits for the lock only if the transaction has not read anything yet. */
void store_begin_writing(struct store *store)
{
	begin(store, true, true);
}

void store_begin_adding(struct store *store)
{
	begin(store, true, false);
}

int store_end(struct store *store)
{
	/* In this order, so that whoever cancels the job knows whether that was in time. */
	if (store->job && store->db && sqlite3_total_changes(store->db) != store->changes)
		store->job->committing = true;
	store->failed |= store->job && store->job->cancelled;
	sql_run(store, "COMMIT", NULL);
	if (store->refused)
		close_file(store);
	else if (store->failed && store->db)
		sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
	/* A full disk can still be read, so only a write shows that the trouble is over. */
	else if (!store->failed && sqlite3_total_changes(store->db) != store->changes)
		set_trouble(store, &(struct error){ 0 });
	return store->failed ? -EIO : 0;
}

int store_conclude(struct store *store, int rc, struct error *error)
{
	if (!store_end(store))
		return rc;
	*error = store->trouble;
	return -EIO;
}

/* The log may have room for one more page on a disk that is still full. */
static bool lacks_room(const struct store *store)
{
	struct statvfs disk;

	return !statvfs(store->directory, &disk) && disk.f_blocks &&
	       (uint64_t)disk.f_bavail * disk.f_frsize < LEAST_ROOM;
}

void store_check(struct store *store)
{
	await_thaw(store);
	if (!*store->trouble.message) {
		if (!store->db)
			open_file(store);
		return;
	}
	if (clock_now() - store->troubled_at < STORE_CHECK_INTERVAL || lacks_room(store))
		return;
	store_begin_writing(store);
	execute(store, "PRAGMA user_version = " NUMBER(STORE_FORMAT));
	if (!store_end(store))
		set_trouble(store, &(struct error){ 0 });
}
