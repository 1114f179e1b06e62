package acctdb

import (
	"fmt"
	"testing"

	"github.com/jobtrace/jobtrace/internal/testenv/mariadb"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

func testOddRows(t *testing.T, s *mariadb.Server) {
	s.Load(t, "odd", "testdata/final.sql.gz")
	s.Exec(t, "odd", `SET sql_mode = ''; DELETE FROM lab_job_table; DELETE FROM lab_step_table;
		UPDATE qos_table SET deleted = 1 WHERE name = 'high';
		INSERT INTO lab_job_table (id_job, id_user, state, time_submit, time_start, time_end, time_suspended, id_qos, submit_line) VALUES
		(1, 7, 1,      1000,  1000,     0,  0, 1, ''),
		(2, 7, 3,      1000,  1000,  1100,  0, 3, ''),
		(2, 8, 3,     50000, 50000, 50100,  0, 1, ''),
		(3, 8, 3,     50001, 50100, 50200, 30, 1, 'sbatch -d afterok:2 job.sh'),
		(4, 7, 8192,   2000,  2000,  2100,  0, 1, ''),
		(4, 7, 3,      2100,  2100,  2400,  0, 1, ''),
		(5, 7, 524288, 3000,     0,  3100,  0, 1, ''),
		(6, 7, 3,      4000,  4100,  4050,  0, 1, ''),
		(7, 7, 2,     50000, 50000,     0, 50150, 1, 'sbatch --tmp=1 job.sh');
		UPDATE lab_job_table SET timelimit = 10, id_assoc = 5, time_eligible = time_submit, nodes_alloc = 1, nodelist = 'n01',
			tres_req = '1=1,4=1', tres_alloc = '1=1,4=1', `+"`partition`"+` = 'retired', id_array_task = 4294967294`)
	got := read(t, s.DSN("odd"), Options{Machine: siteMachine(t)})
	equal(t, "jobs", len(got.jobs), 6)
	hasFields(t, got.jobs[2], `"qos":"high"`, `!"source_id"`)
	hasFields(t, got.jobs[8], `"source_id":2`, `"submit":50000`)
	hasFields(t, got.jobs[3], `"dependency":"afterok:8"`, `"duration":70`, `"suspended":30`)
	hasFields(t, got.jobs[4], `"duration":400`, `"resized":[{"time":2100`, `!"attempts"`)
	hasFields(t, got.jobs[6], `"duration":0`)
	hasFields(t, got.jobs[7], `"state":"SUSPENDED"`, `"duration":150`, `"suspended":50`)
	contains(t, got.said, "1 runaway job left out", "1 job: renumbered", "federation", "ended before it began",
		"partition retired is in the history", "--tmp", "given back a QOS")
	equal(t, "the deleted QOS is kept", len(got.Machine.QOS), 2)
}

// testOldSchema has the columns of 14.03, from before TRES.
func testOldSchema(t *testing.T, s *mariadb.Server) {
	s.Exec(t, "", "CREATE DATABASE old")
	s.Exec(t, "old", "CREATE TABLE `a-b_job_table` (job_db_inx INT, id_job INT, id_assoc INT, id_user INT, `partition` TEXT,"+`
			cpus_req INT, cpus_alloc INT, mem_req INT UNSIGNED, nodes_alloc INT, nodelist TEXT, state INT, exit_code INT,
			timelimit INT UNSIGNED, time_submit INT, time_eligible INT, time_start INT, time_end INT, gres_req TEXT);
		CREATE TABLE other_job_table (id_job INT);`+
		"CREATE TABLE `a-b_assoc_table` (id_assoc INT, user TEXT, acct TEXT, shares INT, grp_cpus INT, max_wall_pj INT);"+
		"CREATE TABLE `a-b_event_table` (time_start INT, time_end INT, node_name TEXT, cluster_nodes TEXT, state INT, cpu_count INT);"+
		"CREATE TABLE `a-b_step_table` (job_db_inx INT, user_sec INT, sys_sec INT, nodes_alloc INT, task_cnt INT, max_rss BIGINT, ave_rss DOUBLE);"+
		"INSERT INTO `a-b_job_table` VALUES (1, 10, 3, 500, 'p', 2, 16, 2147484648, 2, 'c[1-2]', 5, 9, 4294967294, 100, 100, 110, 200, 'gpu:2');"+
		"INSERT INTO `a-b_assoc_table` VALUES (3, 'ann', 'bio', 2147483647, 64, 90);"+
		"INSERT INTO `a-b_event_table` VALUES (50, 0, '', 'c[1-4]', 0, 32);"+
		"INSERT INTO `a-b_step_table` VALUES (1, 100, 5, 2, 4, 3072, 2048), (1, 20, 0, 1, 1, 1024, 1024)")
	got := read(t, s.DSN("old"), Options{Cluster: "a-b"})
	hasFields(t, got.jobs[10], `"user":"ann","account":"bio"`, `"mem_per_cpu":1000`, `"gres":"gpu:2"`, `"exclusive":true`,
		`"exit_code":137`, `"cpu_seconds":125`, `"peak_memory":4`, `!"time_limit"`)
	equal(t, "nodes", got.Machine.Nodes, []cluster.Node{{Names: "c[1-2]", CPUs: 8, Gres: "gpu:2"}, {Names: "c[3-4]", CPUs: 8}})
	equal(t, "association", got.Machine.Associations[2], cluster.Association{Account: "bio", User: "ann", ParentShares: true,
		Limits: cluster.Limits{GrpTRES: cluster.TRES{"cpu": 64}, MaxWall: opt.Of(5400)}})
	contains(t, failure(t, s.DSN("old"), Options{}), "a-b, other", "--cluster")
	contains(t, failure(t, s.DSN("old"), Options{Cluster: "c"}), "no cluster c")
}

// testNewSchema has what 23.02 to 26.05 added and took away.
func testNewSchema(t *testing.T, s *mariadb.Server) {
	s.Load(t, "new", "testdata/final.sql.gz")
	s.Exec(t, "new", `ALTER TABLE lab_job_table ADD licenses TEXT, ADD exclusive TINYTEXT;
		ALTER TABLE lab_assoc_table DROP lft, DROP rgt;
		UPDATE cluster_table SET rpc_version = 45 * 256;
		UPDATE lab_job_table SET licenses = 'abc:1', exclusive = 'NODE', timelimit = 4294967295, job_db_inx = 13449544672876986368 WHERE id_job = 1001;
		UPDATE lab_step_table SET job_db_inx = 13449544672876986368 WHERE job_db_inx = 1`)
	got := read(t, s.DSN("new"), Options{})
	hasFields(t, got.jobs[1001], `"licenses":"abc:1"`, `"exclusive":true`, `"cpu_seconds":0.014`, `"time_limit":0`)
	equal(t, "version", got.Machine.Settings.SlurmVersion, "26.05")
}

func testRareValues(t *testing.T, s *mariadb.Server) {
	s.Load(t, "rare", "testdata/final.sql.gz")
	s.Exec(t, "rare", `SET sql_mode = '';
		INSERT INTO res_table (id, name, server, count, type) VALUES (1, 'solver', 'flex', 20, 1);
		INSERT INTO clus_res_table (cluster, res_id, percent_allowed) VALUES ('lab', 1, 50);
		UPDATE qos_table SET preempt_mode = 0x2002 WHERE name = 'high';
		UPDATE lab_job_table SET id_array_task = 1002 WHERE id_job = 1006;
		UPDATE lab_job_table SET tres_alloc = CONCAT('3=5000,', tres_alloc) WHERE id_job = 1001;
		UPDATE lab_job_table SET submit_line = '', mem_req = 0, tres_alloc = '1=2,2=8000,4=1,1001=1' WHERE id_job = 1011;
		DELETE FROM lab_step_table WHERE job_db_inx = 1 AND id_step <> -5;
		UPDATE lab_step_table SET user_sec = 2831155200, sys_sec = 0, user_usec = 0, sys_usec = 0 WHERE job_db_inx = 1`)
	got := read(t, s.DSN("rare"), Options{})
	hasFields(t, got.jobs[1001], `"cpu_seconds":2831155200`, `"energy_joules":5000`)
	hasFields(t, got.jobs[1011], `"mem_per_gpu":8000`)
	contains(t, got.Machine.Settings.Licenses, "solver@flex:10")
	equal(t, "an index that ran is allowed", got.Machine.Settings.MaxArraySize, opt.Of(1003))
	contains(t, fmt.Sprint(got.Machine.QOS[1].PreemptMode, got.said), "PRIORITY")
}
