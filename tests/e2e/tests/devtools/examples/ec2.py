"""Fills moto's EC2 and reads it back, with AWS's own client.

`ec2.py URL` prints what it has made. `ec2.py URL MADE` prints the routes that lead to instances.
"""

import json
import sys
from typing import Any

import boto3
from botocore.client import BaseClient
from botocore.config import Config


def client(service: str, key: dict[str, Any]) -> BaseClient:
    return boto3.client(
        service,
        endpoint_url=sys.argv[1],
        region_name="eu-west-1",
        aws_access_key_id=key["AccessKeyId"],
        aws_secret_access_key=key["SecretAccessKey"],
        config=Config(proxies={}),
    )


def fill() -> dict[str, Any]:
    # moto checks the signature of every request after these three.
    iam = client("iam", {"AccessKeyId": "none", "SecretAccessKey": "none"})
    iam.create_user(UserName="routes")
    policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "ec2:*", "Resource": "*"}]}
    iam.put_user_policy(UserName="routes", PolicyName="ec2", PolicyDocument=json.dumps(policy))
    key = iam.create_access_key(UserName="routes")["AccessKey"]

    ec2 = client("ec2", key)
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    table = ec2.create_route_table(VpcId=vpc)["RouteTable"]["RouteTableId"]
    instances = [it["InstanceId"] for it in ec2.run_instances(ImageId="ami-1", MinCount=3, MaxCount=3)["Instances"]]
    for destination in ("10.244.1.0/24", "10.244.9.0/24", "192.168.0.0/24"):
        ec2.create_route(RouteTableId=table, DestinationCidrBlock=destination, InstanceId=instances[0])
    return {**key, "table": table, "instances": instances}


def routes(made: dict[str, Any]) -> dict[str, str]:
    table = client("ec2", made).describe_route_tables(RouteTableIds=[made["table"]])["RouteTables"][0]
    return {it["DestinationCidrBlock"]: it["InstanceId"] for it in table["Routes"] if "InstanceId" in it}


print(json.dumps(routes(json.loads(sys.argv[2])) if sys.argv[2:] else fill(), default=str))
