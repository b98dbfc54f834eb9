"""Amazon's provider. Where an operator can defer, here it does so by default."""

import json

from airflow.providers.amazon.aws.hooks.base_aws import AwsBaseHook
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.amazon.aws.hooks.secrets_manager import SecretsManagerHook
from airflow.providers.amazon.aws.notifications.sqs import SqsNotifier
from airflow.providers.amazon.aws.operators.athena import AthenaOperator
from airflow.providers.amazon.aws.operators.ec2 import (
    EC2CreateInstanceOperator,
    EC2StopInstanceOperator,
)
from airflow.providers.amazon.aws.operators.ecs import (
    EcsCreateClusterOperator,
    EcsRegisterTaskDefinitionOperator,
    EcsRunTaskOperator,
)
from airflow.providers.amazon.aws.operators.emr import (
    EmrAddStepsOperator,
    EmrCreateJobFlowOperator,
    EmrTerminateJobFlowOperator,
)
from airflow.providers.amazon.aws.operators.eventbridge import EventBridgePutEventsOperator
from airflow.providers.amazon.aws.operators.glue import GlueJobOperator
from airflow.providers.amazon.aws.operators.rds import RdsCreateDbInstanceOperator
from airflow.providers.amazon.aws.operators.redshift_cluster import RedshiftCreateClusterOperator
from airflow.providers.amazon.aws.operators.s3 import (
    S3CopyObjectOperator,
    S3CreateBucketOperator,
    S3CreateObjectOperator,
    S3DeleteObjectsOperator,
    S3FileTransformOperator,
    S3ListOperator,
    S3ListPrefixesOperator,
)
from airflow.providers.amazon.aws.operators.sns import SnsPublishOperator
from airflow.providers.amazon.aws.operators.sqs import SqsPublishOperator
from airflow.providers.amazon.aws.operators.step_function import StepFunctionStartExecutionOperator
from airflow.providers.amazon.aws.sensors.athena import AthenaSensor
from airflow.providers.amazon.aws.sensors.dynamodb import DynamoDBValueSensor
from airflow.providers.amazon.aws.sensors.ec2 import EC2InstanceStateSensor
from airflow.providers.amazon.aws.sensors.glue import GlueJobSensor
from airflow.providers.amazon.aws.sensors.glue_catalog_partition import GlueCatalogPartitionSensor
from airflow.providers.amazon.aws.sensors.rds import RdsDbSensor
from airflow.providers.amazon.aws.sensors.redshift_cluster import RedshiftClusterSensor
from airflow.providers.amazon.aws.sensors.s3 import S3KeySensor, S3KeysUnchangedSensor
from airflow.providers.amazon.aws.sensors.sqs import SqsSensor
from airflow.providers.amazon.aws.transfers.http_to_s3 import HttpToS3Operator
from airflow.sdk import DAG, chain, task

ON_LAKE = {"aws_conn_id": "lake"}
ROLE = "arn:aws:iam::123456789012:role/jobs"


def client(service):
    return AwsBaseHook("lake", client_type=service).conn


with DAG("s3_objects", default_args={**ON_LAKE, "poke_interval": 1, "bucket_name": "files"}):

    @task
    def read():
        return S3Hook("lake").read_key("out/copy.txt", "files")

    def unchanged(task_id, **options):
        return S3KeysUnchangedSensor(
            task_id=task_id, prefix="in/", inactivity_period=2, timeout=60, **options
        )

    chain(
        S3CreateBucketOperator(task_id="bucket"),
        S3CreateObjectOperator(task_id="write", s3_key="s3://files/in/a.txt", data="{{ 6 * 7 }}"),
        [
            S3KeySensor(task_id="key", bucket_key="in/a.txt"),
            S3KeySensor(task_id="glob", bucket_key="in/*.txt", wildcard_match=True),
            S3KeySensor(
                task_id="size", bucket_key="in/a.txt", check_fn=lambda files: files[0]["Size"] == 2
            ),
            unchanged("unchanged"),
            unchanged("unchanged_deferred", deferrable=True),
            HttpToS3Operator(
                task_id="download",
                http_conn_id="web",
                endpoint="/empty",
                s3_bucket="files",
                s3_key="web/a",
            ),
            S3FileTransformOperator(
                task_id="transform",
                source_s3_key="s3://files/in/a.txt",
                dest_s3_key="s3://files/made/a.txt",
                transform_script="/bin/cp",
                source_aws_conn_id="lake",
                dest_aws_conn_id="lake",
            ),
        ],
        S3CopyObjectOperator(
            task_id="copy",
            source_bucket_key="s3://files/in/a.txt",
            dest_bucket_key="s3://files/out/copy.txt",
        ),
        S3DeleteObjectsOperator(task_id="delete", bucket="files", prefix="in/"),
        [
            read(),
            S3ListOperator(task_id="list", bucket="files"),
            S3ListPrefixesOperator(task_id="folders", bucket="files", prefix="", delimiter="/"),
            S3KeySensor(task_id="gone", bucket_key="in/a.txt", timeout=2, soft_fail=True),
        ],
    )


with DAG("aws_messages", default_args={**ON_LAKE, "poke_interval": 1}):
    QUEUE = "{{ ti.xcom_pull('create', key='queue') }}"

    @task(multiple_outputs=True, do_xcom_push=True)
    def create(ti):
        ti.xcom_push("queue", client("sqs").create_queue(QueueName="orders")["QueueUrl"])
        client("secretsmanager").create_secret(Name="api", SecretString='{"user": "shop"}')
        client("dynamodb").create_table(
            TableName="loads",
            KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
            AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )
        client("dynamodb").put_item(TableName="loads", Item={"id": {"S": "a"}, "is": {"S": "done"}})
        return {"topic": client("sns").create_topic(Name="news")["TopicArn"]}

    @task(
        on_success_callback=SqsNotifier(
            aws_conn_id="lake", queue_url=QUEUE, message_body="notified"
        )
    )
    def secret():
        return SecretsManagerHook(aws_conn_id="lake").get_secret_as_dict("api")

    @task
    def bodies(ti):
        pulled = ti.xcom_pull(["first", "second"], key="messages")
        return [message["Body"] for messages in pulled for message in messages]

    created = create()
    chain(
        created,
        SqsPublishOperator(
            task_id="send", sqs_queue=QUEUE, message_content="sent", do_xcom_push=False
        ),
        SqsSensor(task_id="first", sqs_queue=QUEUE),
        secret(),
        SqsSensor(task_id="second", sqs_queue=QUEUE),
        bodies(),
    )
    created >> [
        SnsPublishOperator(
            task_id="sns", target_arn=created["topic"], message="hello", do_xcom_push=False
        ),
        EventBridgePutEventsOperator(
            task_id="events",
            entries=[{"Source": "shop", "DetailType": "order", "Detail": "{}"}],
            do_xcom_push=False,
        ),
        DynamoDBValueSensor(
            task_id="item",
            table_name="loads",
            partition_key_name="id",
            partition_key_value="a",
            attribute_name="is",
            attribute_value="done",
        ),
    ]


with DAG("aws_jobs", default_args={**ON_LAKE, "poke_interval": 1, "waiter_delay": 1}):

    @task
    def prepare():
        glue = client("glue")
        glue.create_job(Name="clean", Role=ROLE, Command={"Name": "glueetl"})
        glue.create_database(DatabaseInput={"Name": "default"})
        keys = [{"Name": "day", "Type": "string"}]
        glue.create_table(DatabaseName="default", TableInput={"Name": "t", "PartitionKeys": keys})
        glue.create_partition(
            DatabaseName="default", TableName="t", PartitionInput={"Values": ["1"]}
        )
        steps = {"StartAt": "End", "States": {"End": {"Type": "Succeed"}}}
        machine = client("stepfunctions").create_state_machine(
            name="flow", definition=json.dumps(steps), roleArn=ROLE
        )
        return machine["stateMachineArn"]

    machine = prepare()
    job = GlueJobOperator(task_id="glue", job_name="clean", job_poll_interval=1)
    machine >> job >> GlueJobSensor(task_id="glue_done", job_name="clean", run_id=job.output)
    machine >> GlueCatalogPartitionSensor(task_id="partition", table_name="t", expression="day='1'")
    StepFunctionStartExecutionOperator(task_id="flow", state_machine_arn=machine, name="once")

    query = AthenaOperator(
        task_id="query",
        query="SELECT 1",
        database="shop",
        output_location="s3://out/",
        sleep_time=1,
    )
    AthenaSensor(task_id="query_done", query_execution_id=query.output, sleep_time=1)

    definition = EcsRegisterTaskDefinitionOperator(
        task_id="definition",
        family="load",
        container_definitions=[{"name": "load", "image": "load", "memory": 512}],
    )
    EcsCreateClusterOperator(task_id="cluster", cluster_name="jobs", do_xcom_push=False) >> (
        EcsRunTaskOperator(
            task_id="no_such_task", cluster="jobs", task_definition="missing", overrides={}
        )
    )


with DAG("aws_machines", default_args={**ON_LAKE, "poke_interval": 1, "waiter_delay": 1}):

    @task
    def only(values):
        return values[0]

    instance = only(EC2CreateInstanceOperator(task_id="ec2", image_id="ami-12c6146b").output)
    EC2StopInstanceOperator(task_id="stop", instance_id=instance, check_interval=1) >> (
        EC2InstanceStateSensor(task_id="stopped", instance_id=instance, target_state="stopped")
    )

    flow = EmrCreateJobFlowOperator(
        task_id="emr",
        emr_conn_id=None,
        job_flow_overrides={
            "Name": "{{ dag.dag_id }}",
            "ReleaseLabel": "emr-7.0.0",
            "Instances": {
                "InstanceCount": 1,
                "MasterInstanceType": "m5.large",
                "SlaveInstanceType": "m5.large",
                "KeepJobFlowAliveWhenNoSteps": True,
            },
        },
    )
    EmrAddStepsOperator(
        task_id="steps",
        job_flow_id=flow.output,
        steps=[{"Name": "load", "HadoopJarStep": {"Jar": "command-runner.jar"}}],
    ) >> EmrTerminateJobFlowOperator(task_id="terminate", job_flow_id=flow.output)

    RdsCreateDbInstanceOperator(
        task_id="rds",
        db_instance_identifier="shop",
        db_instance_class="db.t4g.micro",
        engine="postgres",
        do_xcom_push=False,
    ) >> RdsDbSensor(task_id="rds_up", db_identifier="shop")

    RedshiftCreateClusterOperator(
        task_id="redshift",
        cluster_identifier="shop",
        node_type="ra3.large",
        master_username="shop",
        master_user_password="made-up-password",
        cluster_type="single-node",
        wait_for_completion=True,
        poll_interval=1,
    ) >> RedshiftClusterSensor(task_id="redshift_up", cluster_identifier="shop")
