package editor_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/internal/edit/editor"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Every secret here holds "zz".
const personal = `{'type':'trace','options':['cluster=zzc','seed=1'],'changes':['set qos=a where user == zzana'],'run':{'name':'Account.zzlab.Shares=2'},'site':'zzs'}
	{'type':'settings','cluster_name':'zzc','licenses':'zzl@zzs:4','priority_weight_tres':{'license/zzl@zzs':1,'gres/gpu:zzt':2}}
	{'type':'node','names':'zzb[1-2],zza1','cpus':1,'gres':'gpu:zzt:2(S:0),zzg:1','features':['zzf']}
	{'type':'switch','name':'zzw1','nodes':'zza1'}
	{'type':'qos','name':'zzq','preempt':['normal']}
	{'type':'partition','name':'zzp','qos':'ZZQ','allow_accounts':['zzlab'],'deny_accounts':['ALL']}
	{'type':'association','account':'zzlab','parent':'root'}
	{'type':'association','account':'zzsub','parent':'zzlab','user':'zzana'}
	{'type':'usage','account':'zzlab','user':'zzana','start':0,'end':0}
	{'type':'dataset','name':'user.zzd','file_bytes':1}
	{'type':'reservation','name':'zzr','start':0,'end':9,'users':'-zzana,zzbo','accounts':'zzlab'}
	{'id':1,'name':'zzn','user':'zzana','account':'ZZLAB','submit':0,'reservation':'zzr','uid':7722,'partition':'zzp','qos':'zzq','constraint':'[zzf*2&zzh]','licenses':'zzl@zzs:1|zzm','nodelist':'zzb2',
		'x_mail':'zz.eva@example.org','x_n':7,'x_note':'stays',
		'line':'sbatch zzs.sh','reason':'Invalid account zzlab: not zzother','grid':{'inputs':[{'dataset':'user.zzd'}]},
		'use':{'programs':[{'name':'zzp'}]},'observed':{'x_by':{'zzana':'/home/zzana/run'}}}
	{'id':2,'user':'zz.eva','submit':0}
	{'type':'node_event','time':0,'nodes':'n1','state':'down','reason':'zzadmin broke it'}
	{'type':'queued','time':0,'job':1,'name':'zzn','user':'zzana','account':'zzlab','reason':'Priority'}
	{'type':'queued','time':0,'job':2,'reason':'Reservation zzold was deleted'}
	{'type':'queued','time':0,'job':3,'reason':'ReqNodeNotAvail,_UnavailableNodes_zza1'}
	{'type':'queued','time':0,'job':4,'reason':'held for Dr zzsmith'}
	{'type':'share','time':0,'account':'zzlab','user':'zzana'}
	{'type':'node_state','time':0,'nodes':'n1','state':'idle','reservations':'1,zzr'}
	{'type':'process','time':0,'job':1,'number':1,'elapsed':0,'program':'/zzp','args':['zza'],'failed_execs':['/zzf']}
	{'type':'config_change','time':0,'set':['Partition.zzp.AllowQos=zzq','QOS.zzq.GrpTRES=license/zzl=1','Partition.zzp.Nodes=zza1']}
	{'type':'ticket','user':'zznew','text':'for zzana'}`

func anonymised(t *testing.T, key string) string {
	t.Helper()
	got := run(strings.ReplaceAll(personal, "\n\t\t", ""), editor.Anonymise([]byte(key), "x_n", "x_note", "x_by"))
	if got.err != nil {
		t.Fatal(got.err)
	}
	return got.header + "\n" + got.body
}

func TestAnonymiseLeavesNoName(t *testing.T) {
	got := anonymised(t, "key")
	for _, leak := range regexp.MustCompile(`(?im)^.*(zz|7722).*$`).FindAllString(got, -1) {
		t.Errorf("a name is left in %s", leak)
	}
	for _, kept := range []string{"'parent':'root'", "['ALL']", "'users':'-user_", "'x_n':7", "'x_note':'stays'", "'reason':'Priority'",
		"'reason':'ReqNodeNotAvail'", "'reason':'held'", "'1,resv_", "seed=1",
		"'nc[1-2],nb1'", "'gpu:gres_", "['normal']", "*2&feature_", "GrpTRES=license/license_"} {
		if !strings.Contains(got, kept) {
			t.Errorf("%s is lost", kept)
		}
	}
	if strings.Contains(got, "'stale'") {
		t.Error("the outcomes are called stale")
	}
}

func TestAnonymiseKeepsTheOptionsOfARunThatNameNobody(t *testing.T) {
	for option, kept := range map[string]bool{
		"oversubscribe": true, "extras=true": true, "placement=cache": true, "priority=age / time_limit": true,
		`priority=user == "ana" ? 9 : 1`: false, "priority=uid == 7722 ? 9 : 1": false, "priority=x_ana": false,
	} {
		input := fmt.Sprintf(`{"type":"trace","version":1,"simulation":{"engine":"native","policy":"easy","options":[%q]}}`, option)
		var header *trace.Header
		err := editor.Apply(trace.SinkFunc(func(record trace.Record) error {
			if h, isHeader := record.(*trace.Header); isHeader {
				header = new(*h)
			}
			return nil
		}), trace.NewReader(strings.NewReader(input+"\n"), "input"), nil, editor.Anonymise([]byte("a key for this test alone")))
		if err != nil || slices.Contains(header.Simulation.Options, option) != kept {
			t.Errorf("%s: got %+v, %v", option, header, err)
		}
	}
}

func TestPseudonymsFollowTheKey(t *testing.T) {
	// printf 'user\0zzana' | openssl dgst -sha256 -hmac key
	const ana = "user_99d3bcd9253f"
	if got := strings.Count(anonymised(t, "key"), ana); got != strings.Count(personal, "zzana")-2 { // Less the header's change and the unknown record.
		t.Errorf("%s occurs %d times", ana, got)
	}
	if strings.Contains(anonymised(t, "other"), ana) {
		t.Error("another key gives the same pseudonym")
	}
}
