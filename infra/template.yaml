AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Longhaul, a backend for custom resources that take up to seven days

Metadata:
  AWS::CloudFormation::Interface:
    ParameterGroups:
      - Label: {default: Features}
        Parameters: [MacroName, EnableCallbacks, EnableEndEvents, NoWaitPolls, AnswerOrigins]
      - Label: {default: Operations}
        Parameters: [Architecture, NotifyEmail, NotifyTopicArn, AlarmTopicArn, EnableDashboard, LogRetentionDays]

Parameters:
  Architecture:
    Description: The functions' processor. It must be the one that they were built for.
    Type: String
    AllowedValues: [arm64, x86_64]
    Default: arm64
  MacroName:
    Description: What templates write after Transform. Unique in an account and region. Empty for no macro.
    Type: String
    AllowedPattern: "[A-Za-z0-9-]{0,255}"
    ConstraintDescription: must be letters, digits and hyphens, or empty
    Default: Longhaul
  AnswerOrigins:
    Description: Origins that answers may go to besides CloudFormation's own buckets, separated by commas.
    Type: String
    # No function starts with an origin that it cannot parse. So a name may not end in a number, which
    # is read as an address, or hold Punycode, which a pattern cannot check.
    AllowedPattern: "(https?://(?![^,]*[Xx][Nn]--)\
      (([A-Za-z0-9_-]+[.])*[A-Za-z][A-Za-z0-9_-]*\
      |((25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9]))\
      (:([*]|[0-9]{1,4}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?\
      [ ]*(,[ ]*|$))*"
    ConstraintDescription: >-
      must be origins separated by commas, such as https://example.com:8443: an ASCII name or an IPv4
      address, perhaps a port up to 65535 or *, and no path
    Default: ""
  NoWaitPolls:
    Description: How many first polls are made with no pause, where a resource does not set Polling.NoWait.
    Type: String
    AllowedPattern: "[0-9]{1,4}"
    ConstraintDescription: must be a whole number from 0 to 9999
    Default: "5"
  EnableCallbacks:
    Description: Opens the public function URL that the Callback setting needs.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  EnableEndEvents:
    Description: Lets EventBridge tell of the end of a job or a state machine. Anyone's jobs then invoke a function.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  EnableDashboard:
    Description: Adds a CloudWatch dashboard.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  LogRetentionDays:
    Description: How long the functions' logs are kept.
    Type: Number
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Default: 30
  NotifyEmail:
    Description: An address that is told when an operation needs a person. Empty for none.
    Type: String
    AllowedPattern: "([^@ ]+@[^@ ]+[.][^@ ]+)?"
    ConstraintDescription: must be an e-mail address, or empty
    Default: ""
  NotifyTopicArn:
    Description: An SNS topic in this region that gets those notices. Empty for none, or for the address alone.
    Type: String
    AllowedPattern: "(arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]+)?"
    ConstraintDescription: must be the ARN of a standard SNS topic, or empty
    Default: ""
  AlarmTopicArn:
    Description: An SNS topic that the alarms notify. Empty for the topic of the notices.
    Type: String
    AllowedPattern: "(arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]+)?"
    ConstraintDescription: must be the ARN of an SNS topic, or empty
    Default: ""

Conditions:
  HasMacro: !Not [!Equals [!Ref MacroName, ""]]
  HasCallbacks: !Equals [!Ref EnableCallbacks, "true"]
  HasEndEvents: !Equals [!Ref EnableEndEvents, "true"]
  HasDashboard: !Equals [!Ref EnableDashboard, "true"]
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]
  HasNotifyEmail: !Not [!Equals [!Ref NotifyEmail, ""]]
  HasOwnTopic: !And [!Not [!Equals [!Ref NotifyEmail, ""]], !Equals [!Ref NotifyTopicArn, ""]]
  HasNotices: !Or [!Not [!Equals [!Ref NotifyEmail, ""]], !Not [!Equals [!Ref NotifyTopicArn, ""]]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 128
    Environment:
      Variables:
        LONGHAUL_BACKEND: !Ref AWS::StackName

# The functions and the state machine have fixed names. A custom resource's ServiceToken can never
# change, so a backend that is installed again must come back under the same ARN. The machine's ARN
# is spelt out from its name wherever a reference to it would make a cycle.
Resources:
  # ---- Storage. It maps CloudFormation's IDs to real resources, so it outlives the stack.

  Table:
    # checkov:skip=CKV_AWS_119:DynamoDB's own key encrypts it. A customer's key would cost more than the idle backend.
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: due_shard, AttributeType: S}
        - {AttributeName: due_at, AttributeType: "N"}
        - {AttributeName: history_shard, AttributeType: S}
        - {AttributeName: history_at, AttributeType: "N"}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema:
            - {AttributeName: due_shard, KeyType: HASH}
            - {AttributeName: due_at, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: history
          KeySchema:
            - {AttributeName: history_shard, KeyType: HASH}
            - {AttributeName: history_at, KeyType: RANGE}
          Projection: {ProjectionType: ALL}
      TimeToLiveSpecification: {AttributeName: expires, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      # This chooses DynamoDB's own key. The AWS managed key is made on first use, which can fail a
      # first install. The property stays, because an update that removes it is known to fail.
      SSESpecification: {SSEEnabled: false}
      ResourcePolicy:
        PolicyDocument:
          Version: "2012-10-17"
          Statement:
            - Sid: TlsOnly
              Effect: Deny
              Principal: "*"
              Action: dynamodb:*
              Resource: "*"
              Condition:
                Bool: {aws:SecureTransport: "false", aws:PrincipalIsAWSService: "false"}

  Bucket:
    # checkov:skip=CKV_AWS_18:Only the backend's roles use it. CloudTrail data events can audit them without a second bucket.
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      OwnershipControls:
        Rules: [{ObjectOwnership: BucketOwnerEnforced}]
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      VersioningConfiguration: {Status: Enabled}
      LifecycleConfiguration:
        Rules:
          # A table restored to any point of its 35 days still finds the objects that it names.
          - Id: MatchTheTablesRecoveryWindow
            Status: Enabled
            NoncurrentVersionExpiration: {NoncurrentDays: 35}
            ExpiredObjectDeleteMarker: true
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TlsOnly
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  # ---- start: the ServiceToken. It records a request, and starts an execution or invokes poll.

  StartFunction:
    # checkov:skip=CKV_AWS_115:A new account runs ten functions at once and cannot reserve any.
    # checkov:skip=CKV_AWS_116:Its failure destination is signal, which answers the request.
    # checkov:skip=CKV_AWS_117:It reaches nothing in a VPC.
    # checkov:skip=CKV_AWS_173:Its environment holds no secret.
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: start}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-start
      Description: Takes CloudFormation's requests
      CodeUri: ../functions
      Role: !GetAtt StartRole.Arn
      LoggingConfig: {LogGroup: !Ref StartLogs}
      # For the share of a core that comes with it. It runs too briefly for that to cost anything.
      MemorySize: 512
      Timeout: 60
      Environment:
        Variables:
          LONGHAUL_TABLE: !Ref Table
          LONGHAUL_BUCKET: !Ref Bucket
          LONGHAUL_STATE_MACHINE: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-resources
          LONGHAUL_ANSWER_ORIGINS: !Ref AnswerOrigins
          LONGHAUL_NO_WAIT_POLLS: !Ref NoWaitPolls
          LONGHAUL_EVENT_BUS: default
          LONGHAUL_CALLBACK_URL: !If [HasCallbacks, !GetAtt CallbackFunctionUrl.FunctionUrl, ""]
      # Lambda would hold a throttled request for six hours. This leaves time to answer it FAILED.
      EventInvokeConfig:
        MaximumEventAgeInSeconds: 900
        MaximumRetryAttempts: 2
        DestinationConfig:
          OnFailure: {Type: Lambda, Destination: !GetAtt SignalFunction.Arn}

  StartLogs:
    # checkov:skip=CKV_AWS_158:Nothing secret is logged, and CloudWatch encrypts logs with its own key.
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-start
      RetentionInDays: !Ref LogRetentionDays

  StartRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: start
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: WriteOwnLogs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt StartLogs.Arn
              - Sid: KeepRecords
                Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: !GetAtt Table.Arn
              - Sid: KeepLargeRecords
                Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
                Resource: !Sub ${Bucket.Arn}/records/*
              - Sid: TellAbsentFromForbidden
                Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Sid: StartOwnExecutions
                Effect: Allow
                Action: states:StartExecution
                Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-resources
              - Sid: HandQuickWorkToPoll
                Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !GetAtt PollFunction.Arn
              - Sid: TellRollbacksFromUpdates
                Effect: Allow
                Action: cloudformation:DescribeStacks
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*
              - Sid: ReachTheFailureDestination
                Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !GetAtt SignalFunction.Arn

  # ---- poll: the only function that may call users' handlers, and only those with the tag.

  PollFunction:
    # checkov:skip=CKV_AWS_115:A new account runs ten functions at once and cannot reserve any.
    # checkov:skip=CKV_AWS_116:The state machine catches its errors, and the sweep makes up for a lost event.
    # checkov:skip=CKV_AWS_117:It reaches nothing in a VPC.
    # checkov:skip=CKV_AWS_173:Its environment holds no secret.
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: poll}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-poll
      Description: Calls handlers and moves operations on
      CodeUri: ../functions
      Role: !GetAtt PollRole.Arn
      LoggingConfig: {LogGroup: !Ref PollLogs}
      # It keeps the smallest size, since most of the time that it is billed for is sleep.
      Timeout: 900
      # Each operation in a queue wakes the next, which Lambda could take for a loop and cut at 16.
      RecursiveLoop: Allow
      Environment:
        Variables:
          LONGHAUL_TABLE: !Ref Table
          LONGHAUL_BUCKET: !Ref Bucket
          LONGHAUL_STATE_MACHINE: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-resources
          LONGHAUL_ANSWER_ORIGINS: !Ref AnswerOrigins
          LONGHAUL_NO_WAIT_POLLS: !Ref NoWaitPolls
          LONGHAUL_EVENT_BUS: default
          LONGHAUL_CALLBACK_URL: !If [HasCallbacks, !GetAtt CallbackFunctionUrl.FunctionUrl, ""]
          LONGHAUL_END_EVENTS: !Ref EnableEndEvents
          LONGHAUL_NOTICE_TOPIC: !If [HasOwnTopic, !Ref NoticeTopic, !Ref NotifyTopicArn]

  PollLogs:
    # checkov:skip=CKV_AWS_158:Nothing secret is logged, and CloudWatch encrypts logs with its own key.
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-poll
      RetentionInDays: !Ref LogRetentionDays

  PollRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns: [!Ref OperationsPolicy]
      Policies:
        - PolicyName: poll
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: WriteOwnLogs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt PollLogs.Arn
              - Sid: CallFunctionsThatOptedIn
                Effect: Allow
                Action: [lambda:InvokeFunction, lambda:GetFunctionConfiguration]
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:*
                Condition:
                  StringEquals: {aws:ResourceTag/longhaul: !Ref AWS::StackName}
              - Sid: MakeTheCallsOfJobs
                Effect: Allow
                Action: [lambda:InvokeFunction, lambda:GetFunctionConfiguration]
                Resource: !GetAtt JobFunction.Arn
              - Sid: RunMachinesThatOptedIn
                Effect: Allow
                Action: [states:StartExecution, states:DescribeExecution]
                Resource:
                  - !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:*
                  - !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:execution:*
                Condition:
                  StringEquals: {aws:ResourceTag/longhaul: !Ref AWS::StackName}

  # ---- job: makes one AWS call for poll, as a role that has opted in. It has no right of its own.

  JobFunction:
    # checkov:skip=CKV_AWS_115:A new account runs ten functions at once and cannot reserve any.
    # checkov:skip=CKV_AWS_116:It is only invoked synchronously.
    # checkov:skip=CKV_AWS_117:It reaches nothing in a VPC.
    # checkov:skip=CKV_AWS_173:Its environment holds no secret.
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-job
      Description: Makes the AWS calls of jobs
      CodeUri: ../job-function
      Runtime: python3.13
      Handler: job.handler
      Role: !GetAtt JobRole.Arn
      LoggingConfig: {LogGroup: !Ref JobLogs}
      # A call that starts work may be slow, and cannot always be repeated.
      Timeout: 900
      # The SDK keeps the model of each service that it has called, and EC2's is large.
      MemorySize: 512
      # This keeps a longhaul tag on the stack from opting it in. No backend's name has spaces.
      Tags: {longhaul: not a handler}

  JobLogs:
    # checkov:skip=CKV_AWS_158:Nothing secret is logged, and CloudWatch encrypts logs with its own key.
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-job
      RetentionInDays: !Ref LogRetentionDays

  JobRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: job
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: WriteOwnLogs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt JobLogs.Arn
              - Sid: AssumeRolesThatOptedIn
                Effect: Allow
                Action: sts:AssumeRole
                Resource: !Sub arn:${AWS::Partition}:iam::*:role/*
                Condition:
                  StringEquals: {aws:ResourceTag/longhaul-job: !Ref AWS::StackName}
              # In the same account, a trust policy that names this role needs no Allow here.
              - Sid: AssumeNoOtherRole
                Effect: Deny
                Action: sts:AssumeRole
                Resource: "*"
                Condition:
                  StringNotEquals: {aws:ResourceTag/longhaul-job: !Ref AWS::StackName}

  # ---- signal: delivers answers, is the safety net, and takes the CLI's commands.

  SignalFunction:
    # checkov:skip=CKV_AWS_115:A new account runs ten functions at once and cannot reserve any.
    # checkov:skip=CKV_AWS_116:It is the last resort itself. The next sweep makes up for a lost event.
    # checkov:skip=CKV_AWS_117:It reaches nothing in a VPC.
    # checkov:skip=CKV_AWS_173:Its environment holds no secret.
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: signal}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-signal
      Description: Delivers answers and ends what has stalled
      CodeUri: ../functions
      Role: !GetAtt SignalRole.Arn
      LoggingConfig: {LogGroup: !Ref SignalLogs}
      # A sweep holds eight records at once, and each may be several megabytes.
      MemorySize: 256
      Timeout: 120
      # It wakes queued operations as poll does.
      RecursiveLoop: Allow
      Environment:
        Variables:
          LONGHAUL_TABLE: !Ref Table
          LONGHAUL_BUCKET: !Ref Bucket
          LONGHAUL_STATE_MACHINE: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-resources
          LONGHAUL_ANSWER_ORIGINS: !Ref AnswerOrigins
          LONGHAUL_NO_WAIT_POLLS: !Ref NoWaitPolls
          LONGHAUL_EVENT_BUS: default
          LONGHAUL_NOTICE_TOPIC: !If [HasOwnTopic, !Ref NoticeTopic, !Ref NotifyTopicArn]
      # After an hour nobody waits for an answer, and old sweeps would only pile up.
      EventInvokeConfig:
        MaximumEventAgeInSeconds: 3600
      Events:
        ExecutionEnded:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.states]
              detail-type: [Step Functions Execution Status Change]
              detail:
                status: [FAILED, TIMED_OUT, ABORTED]
                stateMachineArn: [!Ref StateMachine]
        # The end of a run brings its poll forward. Longhaul names the executions that it starts.
        RunEnded:
          Type: EventBridgeRule
          Properties:
            State: !If [HasEndEvents, ENABLED, DISABLED]
            Pattern:
              source: [aws.states]
              detail-type: [Step Functions Execution Status Change]
              account: [!Ref AWS::AccountId]
              region: [!Ref AWS::Region]
              detail:
                status: [SUCCEEDED, FAILED, TIMED_OUT, ABORTED]
                name: [{prefix: longhaul-}]
                stateMachineArn: [{anything-but: !Ref StateMachine}]
        # These events do not say whose run it was. A pattern has at most 2,048 characters, so there are two.
        JobEnded1:
          Type: EventBridgeRule
          Properties:
            State: !If [HasEndEvents, ENABLED, DISABLED]
            Pattern:
              $or:
                - source: [aws.amplify]
                  detail-type: [Amplify Deployment Status Change]
                  detail: {jobStatus: [SUCCEED, FAILED, CANCELLED]}
                - source: [aws.athena]
                  detail-type: [Athena Query State Change]
                  detail: {currentState: [SUCCEEDED, FAILED, CANCELLED, CANCELED]}
                - source: [aws.autoscaling]
                  detail-type:
                    - EC2 Auto Scaling Instance Refresh Succeeded
                    - EC2 Auto Scaling Instance Refresh Failed
                    - EC2 Auto Scaling Instance Refresh Cancelled
                    - EC2 Auto Scaling Instance Refresh Rollback Succeeded
                    - EC2 Auto Scaling Instance Refresh Rollback Failed
                - source: [aws.batch]
                  detail-type: [Batch Job State Change]
                  detail: {status: [SUCCEEDED, FAILED], arrayProperties: {index: [{exists: false}]}}
                - source: [aws.bedrock]
                  detail-type: [Model Customization Job State Change]
                  detail: {jobStatus: [Completed, Failed, Stopped]}
                - source: [aws.codebuild]
                  detail-type: [CodeBuild Build State Change]
                  detail: {build-status: [SUCCEEDED, FAILED, STOPPED, FAULT, TIMED_OUT]}
                - source: [aws.datasync]
                  detail-type: [DataSync Task Execution State Change]
                  detail: {State: [SUCCESS, ERROR]}
                - source: [aws.glue]
                  detail-type: [Glue Job State Change]
                  detail: {state: [SUCCEEDED, FAILED, TIMEOUT, STOPPED, ERROR, EXPIRED]}
        JobEnded2:
          Type: EventBridgeRule
          Properties:
            State: !If [HasEndEvents, ENABLED, DISABLED]
            Pattern:
              $or:
                - source: [aws.ec2]
                  detail-type: [EC2 AMI State Change]
                  detail: {State: [available, failed]}
                - source: [aws.ec2]
                  detail-type: [EBS Snapshot Notification]
                  detail: {event: [createSnapshot], result: [succeeded, failed]}
                - source: [aws.ecs]
                  detail-type: [ECS Task State Change]
                  detail: {lastStatus: [STOPPED], group: [{anything-but: {prefix: "service:"}}]}
                - source: [aws.emr-serverless]
                  detail-type: [EMR Serverless Job Run State Change]
                  detail: {state: [SUCCESS, FAILED, CANCELLED]}
                - source: [aws.imagebuilder]
                  detail-type: [EC2 Image Builder Image State Change]
                  detail: {state: {status: [AVAILABLE, FAILED, CANCELLED]}}
                - source: [aws.rds]
                  detail-type: [RDS DB Snapshot Event]
                  detail: {EventID: [RDS-EVENT-0042]}
                - source: [aws.sagemaker]
                  detail-type: [SageMaker Training Job State Change]
                  detail: {TrainingJobStatus: [Completed, Failed, Stopped]}
                - source: [aws.ssm]
                  detail-type: [EC2 Automation Execution Status-change Notification]
                  detail:
                    Status:
                      [Success, Failed, TimedOut, Cancelled, Canceled, CompletedWithSuccess,
                       CompletedWithFailure, Rejected, ChangeCalendarOverrideRejected, Exited]
        # Status events are best effort.
        Sweep:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)
            Input: '{"Sweep": {}}'

  SignalLogs:
    # checkov:skip=CKV_AWS_158:Nothing secret is logged, and CloudWatch encrypts logs with its own key.
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-signal
      RetentionInDays: !Ref LogRetentionDays

  SignalRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns: [!Ref OperationsPolicy]
      Policies:
        - PolicyName: signal
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: WriteOwnLogs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt SignalLogs.Arn
              - Sid: FindOverdueAndPastOperations
                Effect: Allow
                Action: dynamodb:Query
                Resource: [!Sub "${Table.Arn}/index/due", !Sub "${Table.Arn}/index/history"]
              - Sid: TellRollbacksFromUpdates
                Effect: Allow
                Action: cloudformation:DescribeStacks
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/*
              - Sid: ListOperations
                Effect: Allow
                Action: dynamodb:BatchGetItem
                Resource: !GetAtt Table.Arn

  OperationsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What poll and signal both need to move an operation on and to end it
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: KeepRecords
            Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem, dynamodb:Query]
            Resource: !GetAtt Table.Arn
          - Sid: KeepLargeRecords
            Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
            Resource: !Sub ${Bucket.Arn}/records/*
          - Sid: TellAbsentFromForbidden
            Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt Bucket.Arn
          - Sid: StartOwnExecutions
            Effect: Allow
            Action: states:StartExecution
            Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-resources
          # An execution has the tags of its state machine.
          - Sid: StopMachinesThatOptedIn
            Effect: Allow
            Action: states:StopExecution
            Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:execution:*
            Condition:
              StringEquals: {aws:ResourceTag/longhaul: !Ref AWS::StackName}
          - Sid: PublishEvents
            Effect: Allow
            Action: events:PutEvents
            Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
            Condition:
              ForAllValues:StringEquals: {events:source: [longhaul]}
          - !If
            - HasNotices
            - Sid: SendNotices
              Effect: Allow
              Action: sns:Publish
              Resource: !If [HasOwnTopic, !Ref NoticeTopic, !Ref NotifyTopicArn]
            - !Ref AWS::NoValue

  # ---- The state machine: one execution drives one resource.

  StateMachine:
    Type: AWS::Serverless::StateMachine
    Properties:
      Name: !Sub ${AWS::StackName}-resources
      DefinitionUri: ../statemachines/resource.asl.json
      DefinitionSubstitutions:
        PollFunctionArn: !GetAtt PollFunction.Arn
        SignalFunctionArn: !GetAtt SignalFunction.Arn
      Role: !GetAtt StateMachineRole.Arn

  StateMachineRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {Service: states.amazonaws.com}
            Condition:
              StringEquals: {aws:SourceAccount: !Ref AWS::AccountId}
      Policies:
        - PolicyName: steps
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: [!GetAtt PollFunction.Arn, !GetAtt SignalFunction.Arn]

  # ---- transform: the macro. It reads and writes nothing but the template that it is handed.

  TransformFunction:
    # checkov:skip=CKV_AWS_115:A new account runs ten functions at once and cannot reserve any.
    # checkov:skip=CKV_AWS_116:It is only invoked synchronously.
    # checkov:skip=CKV_AWS_117:It reaches nothing in a VPC.
    # checkov:skip=CKV_AWS_173:Its environment holds no secret.
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: transform}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-transform
      Description: Adds wait conditions to templates
      CodeUri: ../functions
      Role: !GetAtt TransformRole.Arn
      LoggingConfig: {LogGroup: !Ref TransformLogs}
      Timeout: 30
      MemorySize: 512

  TransformLogs:
    # checkov:skip=CKV_AWS_158:Nothing secret is logged, and CloudWatch encrypts logs with its own key.
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-transform
      RetentionInDays: !Ref LogRetentionDays

  TransformRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: transform
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: WriteOwnLogs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt TransformLogs.Arn

  Macro:
    Type: AWS::CloudFormation::Macro
    Condition: HasMacro
    Properties:
      Name: !Ref MacroName
      Description: Lets custom resources take up to seven days
      FunctionName: !GetAtt TransformFunction.Arn

  # ---- callback: the one part open to the internet. It can fill a mailbox and wake its owner.

  CallbackFunction:
    # checkov:skip=CKV_AWS_115:A new account runs ten functions at once and cannot reserve any.
    # checkov:skip=CKV_AWS_116:It is only invoked synchronously.
    # checkov:skip=CKV_AWS_117:It reaches nothing in a VPC.
    # checkov:skip=CKV_AWS_173:Its environment holds no secret.
    Type: AWS::Serverless::Function
    Condition: HasCallbacks
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: callback}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-callback
      Description: Takes the answers of Callback handlers
      CodeUri: ../functions
      Role: !GetAtt CallbackRole.Arn
      LoggingConfig: {LogGroup: !Ref CallbackLogs}
      Timeout: 30
      Environment:
        Variables:
          LONGHAUL_TABLE: !Ref Table
          LONGHAUL_STATE_MACHINE: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-resources
      # Classic handlers cannot sign a request. The token in each operation's URL is the credential.
      FunctionUrlConfig: {AuthType: NONE}

  CallbackLogs:
    # checkov:skip=CKV_AWS_158:Nothing secret is logged, and CloudWatch encrypts logs with its own key.
    Type: AWS::Logs::LogGroup
    Condition: HasCallbacks
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-callback
      RetentionInDays: !Ref LogRetentionDays

  CallbackRole:
    Type: AWS::IAM::Role
    Condition: HasCallbacks
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      Policies:
        - PolicyName: callback
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: WriteOwnLogs
                Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt CallbackLogs.Arn
              - Sid: FillMailboxes
                Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: {dynamodb:LeadingKeys: ["callback#*"]}
              - Sid: StartOwnExecutions
                Effect: Allow
                Action: states:StartExecution
                Resource: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-resources

  # ---- Notices, alarms and the dashboard

  NoticeTopic:
    # checkov:skip=CKV_AWS_26:Alarms cannot publish under the AWS managed key. NotifyTopicArn takes a topic with a key of your own.
    Type: AWS::SNS::Topic
    Condition: HasOwnTopic
    Properties:
      DisplayName: Longhaul

  NoticeSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasNotifyEmail
    Metadata:
      # The linter tries the empty default of NotifyTopicArn, which the conditions rule out.
      cfn-lint: {config: {ignore_checks: [W1030]}}
    Properties:
      TopicArn: !If [HasOwnTopic, !Ref NoticeTopic, !Ref NotifyTopicArn]
      Protocol: email
      Endpoint: !Ref NotifyEmail

  UndeliveredAnswersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        An answer never reached CloudFormation, so a stack waits until its own time-out.
        `longhaul list --all` finds the operation.
      Namespace: Longhaul
      MetricName: UndeliveredAnswers
      Dimensions: [{Name: Backend, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If
        - HasAlarmTopic
        - [!Ref AlarmTopicArn]
        - !If [HasNotices, [!If [HasOwnTopic, !Ref NoticeTopic, !Ref NotifyTopicArn]], !Ref AWS::NoValue]

  BackgroundFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Work failed after its stack had moved on, or a resource may have been left behind.
        `longhaul leftovers` names the resource, and `longhaul list --status failed` the operation.
      Namespace: Longhaul
      MetricName: BackgroundFailures
      Dimensions: [{Name: Backend, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If
        - HasAlarmTopic
        - [!Ref AlarmTopicArn]
        - !If [HasNotices, [!If [HasOwnTopic, !Ref NoticeTopic, !Ref NotifyTopicArn]], !Ref AWS::NoValue]

  BackendErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Longhaul itself met an error. The logs of its functions give the cause.
      Namespace: Longhaul
      MetricName: BackendErrors
      Dimensions: [{Name: Backend, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If
        - HasAlarmTopic
        - [!Ref AlarmTopicArn]
        - !If [HasNotices, [!If [HasOwnTopic, !Ref NoticeTopic, !Ref NotifyTopicArn]], !Ref AWS::NoValue]

  # signal reports the crashes of start and poll. Only Lambda can report its own.
  SafetyNetAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        The function that ends stalled operations has itself failed. Its log gives the cause.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref SignalFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If
        - HasAlarmTopic
        - [!Ref AlarmTopicArn]
        - !If [HasNotices, [!If [HasOwnTopic, !Ref NoticeTopic, !Ref NotifyTopicArn]], !Ref AWS::NoValue]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      # Dashboards are global, and the same stack name may be in use in another region.
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
            "${UndeliveredAnswersAlarm.Arn}", "${BackgroundFailuresAlarm.Arn}",
            "${BackendErrorsAlarm.Arn}", "${SafetyNetAlarm.Arn}"]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Operations", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["Longhaul", "OperationsStarted", "Backend", "${AWS::StackName}"],
              ["Longhaul", "OperationsSucceeded", "Backend", "${AWS::StackName}"],
              ["Longhaul", "OperationsFailed", "Backend", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Seconds per operation", "region": "${AWS::Region}", "metrics": [
              ["Longhaul", "OperationSeconds", "Backend", "${AWS::StackName}", {"stat": "p50"}],
              ["Longhaul", "OperationSeconds", "Backend", "${AWS::StackName}", {"stat": "Maximum"}]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Trouble", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["Longhaul", "UndeliveredAnswers", "Backend", "${AWS::StackName}"],
              ["Longhaul", "BackgroundFailures", "Backend", "${AWS::StackName}"],
              ["Longhaul", "BackendErrors", "Backend", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Throttled by Lambda", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["AWS/Lambda", "Throttles", "FunctionName", "${StartFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${PollFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${JobFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${SignalFunction}"]]}}
        ]}

Outputs:
  ServiceToken:
    Description: The ServiceToken of every Longhaul resource
    Value: !GetAtt StartFunction.Arn
    Export: {Name: !Sub "${AWS::StackName}-ServiceToken"}
  JobRole:
    Description: The principal that the role of a job must trust
    Value: !GetAtt JobRole.Arn
    Export: {Name: !Sub "${AWS::StackName}-JobRole"}
  PollRole:
    Description: The principal that calls handlers, for a permission that outlives a handler's tag
    Value: !GetAtt PollRole.Arn
    Export: {Name: !Sub "${AWS::StackName}-PollRole"}
  MachineRoles:
    Description: The names of the roles that run and stop state machines, for a policy that outlives a tag
    Value: !Sub ${PollRole},${SignalRole}
    Export: {Name: !Sub "${AWS::StackName}-MachineRoles"}
  ControlFunction:
    Description: What the CLI invokes
    Value: !GetAtt SignalFunction.Arn
  TransformFunction:
    Description: The function behind the macro
    Value: !GetAtt TransformFunction.Arn
  StateMachine:
    Description: The state machine that drives operations
    Value: !Ref StateMachine
  Table:
    Description: The table of records. It is kept when the stack is deleted.
    Value: !Ref Table
  Bucket:
    Description: The bucket of large records. It is kept when the stack is deleted.
    Value: !Ref Bucket
  Version:
    Description: The backend's release
    Value: 0.3.0
  NoticeTopic:
    Condition: HasNotices
    Description: Where notices go
    Value: !If [HasOwnTopic, !Ref NoticeTopic, !Ref NotifyTopicArn]
  CallbackUrl:
    Condition: HasCallbacks
    Description: Where Callback handlers answer
    Value: !GetAtt CallbackFunctionUrl.FunctionUrl
