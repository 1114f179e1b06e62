package client

// Sacctmgr prints several limits only when they are named. Every version from 21.08 on knows these.
const (
	sharedColumns = "Priority,GrpJobs,GrpJobsAccrue,GrpSubmit,GrpWall,GrpTRES,GrpTRESMins,GrpTRESRunMins," +
		"MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,MinPrioThreshold"
	qosColumns = "Name,Flags,GraceTime,Preempt,PreemptExemptTime,PreemptMode,UsageThreshold,UsageFactor,LimitFactor," +
		sharedColumns +
		",MaxJobsPU,MaxJobsAccruePU,MaxSubmitPU,MaxTRESPU,MaxTRESRunMinsPU,MaxJobsPA,MaxJobsAccruePA,MaxSubmitPA,MaxTRESPA,MaxTRESRunMinsPA,MinTRES"
	associationColumns = "Cluster,Account,User,Partition,ParentName,Share,QOS,DefaultQOS,MaxJobs,MaxJobsAccrue,MaxSubmit," +
		sharedColumns
)

// QOSQueries returns the ways to ask for every QOS, the best first.
func QOSQueries() [][]string {
	return [][]string{{"sacctmgr", "-P", "show", "qos", "format=" + qosColumns}, {"sacctmgr", "-P", "show", "qos"}}
}

// AssociationQueries returns the ways to ask for a cluster's associations, the best first.
// WOPLimits keeps a parent's limits from being printed as those of each record below it.
func AssociationQueries(cluster string) [][]string {
	query := func(columns string) []string {
		args := []string{"sacctmgr", "-P", "show", "assoc", "WOPLimits", "format=" + columns}
		if cluster != "" {
			args = append(args, "cluster="+cluster)
		}
		return args
	}
	const oldColumns = "Cluster,Account,User,Partition,ParentName,Share,QOS,DefaultQOS,GrpJobs,GrpTRES,GrpSubmit,GrpWall," +
		"GrpTRESMins,GrpTRESRunMins,MaxJobs,MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins"
	return [][]string{query(associationColumns), query(oldColumns)}
}
