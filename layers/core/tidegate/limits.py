"""Every limit, once, with where it comes from. `docs/reference.md` lists those users can meet."""

KIB = 1024
MIB = 1024 * KIB

# Each control function keeps the manifest in memory.
DAGS = 5_000
# A run's progress is one item, with two bytes for each task.
TASKS_PER_DAG = 2_000
# Airflow's default. In all, they must leave a run's progress well inside DynamoDB's 400 KB.
INSTANCES_PER_TASK = 1_024
INSTANCES_PER_RUN = 100_000
# One invocation of the scheduler delivers an event to all of them.
CONSUMERS_PER_ASSET = 1_000
ASSETS_PER_CONDITION = 200
# The ids of a run's events are one DynamoDB item, which holds 400 KB.
EVENTS_PER_RUN = 10_000
# The active runs are listed in the DAG's item, which has room for 1,200 of the longest ids.
ACTIVE_RUNS_PER_DAG = 1_000
ACTIVE_RUNS_WITH_BACKFILLS = 1_200
# Counting them must fit in API Gateway's 29 seconds.
RUNS_PER_BACKFILL = 100_000
# The slots that a dry run lists, and for which it looks up existing runs.
PREVIEW_SLOTS = 2_000
# The runs that one request clears or marks, a transaction each, within API Gateway's 29 seconds.
RUNS_PER_CHANGE = 200
# The listed objects that one request may emit events for, likewise.
OBJECTS_PER_RECONCILE = 200
# A pool's holders are listed in one item.
POOL_SLOTS = 1_000
# `extra` and `conf` share an item with the rest of their event or run.
EXTRA_BYTES = 64 * KIB
CONF_BYTES = 64 * KIB
# A question for a person shares its item with the answer, which may be as large as a `conf`.
PROMPT_BYTES = 128 * KIB
# A value is held in a worker's memory more than once while it is encoded.
XCOM_BYTES = 50 * MIB
# The names of a task's XComs, and where each is stored, share one DynamoDB item.
XCOMS_PER_TASK = 250
# What is kept of each of a try's arguments, for people to read.
RENDERED_FIELD_CHARS = 16 * KIB
# Airflow's limit on a key of a state store. A value is read whole, and an API reply holds several.
STATE_KEY_CHARS = 512
STATE_VALUE_BYTES = MIB
# A worker unpacks the last few versions of `dags/` into Lambda's 512 MB of temporary storage.
CODE_BYTES = 100 * MIB
# What is kept of one try's log: its start, and its end, where the traceback is.
LOG_BYTES = 32 * MIB
LOG_TAIL_BYTES = 64 * KIB
# The dated runs that a task looks back over, for the last success or for an earlier XCom.
PRIOR_RUNS = 1_000
# For one DAG file, as in Airflow, and for the whole folder.
IMPORT_SECONDS = 30
LOAD_SECONDS = 600
# Airflow's limits.
ID_CHARS = 250
ASSET_NAME_CHARS = 1_500
NOTE_CHARS = 1_000
PAGE_ENTRIES = 100

# So that an API request ends within API Gateway's 29 seconds: the matches that a list counts, and
# the entries that it examines to find them.
LIST_MATCHES = 1_000
LIST_READS = 5_000
# Likewise, for `why`: how many it names of each kind of thing, and how far it traces a run.
WHY_EXAMPLES = 5
WHY_EVENTS_PER_RUN = 10
WHY_RUNS = 50
# Likewise, for the console: each list of its overview, and the assets of an alias in its lineage.
OVERVIEW_ENTRIES = 25
ASSETS_DRAWN_PER_ALIAS = 25
# Lambda's largest reply, and what fits in it once it is encoded.
REPLY_BYTES = 6 * MIB
LOG_PAGE_BYTES = 2 * MIB
XCOM_PART_BYTES = 4 * MIB

# An EventBridge or SQS event that is kept whole. It shares an item, which holds 400 KB.
EVENT_BYTES = 300 * KIB
# Things that one wait can be woken by. Each takes items of the transaction that parks the task.
TOPICS_PER_WAIT = 10
# How long a signal is kept for a task that has yet to wait for it.
SIGNAL_DAYS = 30
# How often a worker reads whether the try that it runs has been cancelled. Each look is 3 reads.
CANCEL_LOOK_SECONDS = 5
# How long a worker runs an async trigger at a time. It is paid for while the trigger idles.
TRIGGER_SLICE_SECONDS = 10
# A wait that names no timeout. It is Airflow's default for sensors.
WAIT_DAYS = 7

# Airflow's limit on the partitions that one event may lead to.
PARTITIONS_PER_EVENT = 1_000
# A rollup reads its whole window before it runs. A day has 1,440 minutes.
WINDOW_MEMBERS = 1_500
# How far `run_offset` may put a partition from its tick. The ticks between are stepped through.
RUN_OFFSET_TICKS = 10_000
# Events that one try may publish, and that one turn of a polled watcher may.
EVENTS_PER_TRY = 10_000
# Each is an item of the transaction that records the event.
ALIASES_PER_EVENT = 50
# Between two turns of a polled watcher. EventBridge Scheduler is exact to the minute.
SHORTEST_POLL_SECONDS = 60

# The years of a run's dates. A timetable must be able to step a century from any of them.
FIRST_YEAR = 1_000
LAST_YEAR = 8_999
# A century, so that the cut-off is always a date.
RETENTION_DAYS = 36_500
# A longer time-out, delay or age stands for "never", and is cut to this so that its end is a date.
DURATION_SECONDS = 36_500 * 86_400

# Runs that triggered one another with no outside event between them. Past this it is a loop.
CHAIN_DEPTH = 100

# With catchup off, every tick missed by less than this still runs. It spans three sweeps.
MISSED_TICK_GRACE_SECONDS = 15 * 60
# `check` counts a catchup's runs this far, so that it stays quick.
CATCHUP_RUNS_COUNTED = 10_000
# Ticks of a user's timetable that a worker passes over to reach one moment.
CUSTOM_TIMETABLE_STEPS = 100_000

# S3: an object's key, and its version id.
S3_KEY_BYTES = 1_024
# DynamoDB: actions in one TransactWriteItems call.
TRANSACTION_ITEMS = 100
# DynamoDB: what one such call writes, one item, and an item's two keys.
TRANSACTION_BYTES = 4 * MIB
ITEM_BYTES = 400 * KIB
PARTITION_KEY_BYTES = 2_048
SORT_KEY_BYTES = 1_024
# Step Functions passes 256 KiB between states. A larger outcome or XCom goes through S3.
INLINE_OUTCOME_BYTES = 64 * KIB
INLINE_XCOM_BYTES = 2 * KIB
# Step Functions ends an execution at 25,000 history events. A step takes 12, and 3 for each retry.
STEPS_PER_EXECUTION = 500
# Lambda: the longest invocation, and the size of a function with its layers, unzipped.
LAMBDA_SECONDS = 900
LAMBDA_BUNDLE_BYTES = 250 * MIB
# The layer's share of that. It is fixed, because an update pairs the new layer with the old code.
LAYER_BYTES = 50 * MIB
# Lambda: the least and the most temporary storage of a function, in MiB.
LAMBDA_DISK = (512, 10_240)
# A profile's requirements and virtualenvs, which are unpacked there and leave tasks some room.
PACKAGES_BYTES = 8_192 * MIB
# Lambda: the payload of a synchronous invocation, which carries an API request.
REQUEST_BYTES = 6 * MIB
# Lambda: all of a function's environment variables.
LAMBDA_ENVIRONMENT_BYTES = 4 * KIB
# IAM: one managed policy, without white space.
MANAGED_POLICY_CHARS = 6_144
# Parameter Store: the value of an advanced parameter.
PARAMETER_BYTES = 8 * KIB
# EventBridge: one rule's pattern.
EVENT_PATTERN_CHARS = 2_048
# EventBridge: the rules on one bus, and those among them with wildcards. The first also holds
# for the whole stack, which keeps it within CloudFormation's 500 resources.
EVENT_RULES = 300
WILDCARD_RULES_PER_BUS = 30
# Their ARNs share the 10,240 characters of the watcher's inline policy.
WATCHED_QUEUES = 50
# SQS hides a message for 12 hours at most, and a worker needs a little of that to report.
QUEUE_TRY_SECONDS = 12 * 3600 - 600
# Well within the year that an execution lasts. Fargate may retire a container much sooner.
CONTAINER_TRY_DAYS = 300
# The most memory of a Lambda function, in MiB.
LAMBDA_MEMORY = 10_240
# The same in a new account, until AWS raises it.
NEW_ACCOUNT_LAMBDA_MEMORY = 3_008
# ECS: the overrides of one task, as JSON.
CONTAINER_OVERRIDES_CHARS = 8 * KIB
