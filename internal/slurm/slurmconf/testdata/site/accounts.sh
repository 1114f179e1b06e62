#!/bin/sh
sacctmgr -i add qos high Priority=100 MaxWall=1-0 MaxTRESPerUser=cpu=64,mem=1T
sacctmgr -i add account sci Fairshare=10 QOS=normal,high Description="the sciences"
sacctmgr -i add account Name=phys Parent=sci
sacctmgr -i add user ann,bob Account=phys
sacctmgr -i add user bob Account=sci
sacctmgr -i modify user where name=bob account=phys set QOS-=high Fairshare=parent GrpCPUs=8
