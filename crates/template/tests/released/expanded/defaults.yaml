Parameters:
  Large:
    Type: String
    Default: "no"
Conditions:
  IsLarge:
    Fn::Equals:
      - Ref: Large
      - "yes"
Metadata:
  Owner: data
Resources:
  Loader:
    Type: AWS::Lambda::Function
    Properties:
      Tags:
        - Key: longhaul
          Value: longhaul
  Machine:
    Type: AWS::StepFunctions::StateMachine
    Properties:
      Tags:
        - Key: longhaul
          Value: longhaul
  Plain:
    Type: Custom::Table
    Properties:
      ServiceToken: token
      Longhaul:
        OnEvent:
          Fn::GetAtt:
            - Loader
            - Arn
        IsComplete:
          Fn::GetAtt:
            - Loader
            - Arn
        Timeouts:
          Fn::If:
            - IsLarge
            - Create: 9h
            - Create: 2h
        Throttle:
          Group: tables
          Rate: 2/s
        WaitHandle:
          Ref: PlainHandle0E329AB4DDFD
        Expanded:
          Ready: true
  PlainHandle0E329AB4DDFD:
    Type: AWS::CloudFormation::WaitConditionHandle
    DependsOn:
      - Loader
  PlainWait0E329AB4DDFD:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Plain
    Properties:
      Handle:
        Ref: PlainHandle0E329AB4DDFD
      Timeout: "43200"
  PlainReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken: token
      Longhaul:
        Ready:
          Of: Plain
          Id:
            Ref: Plain
          Revision:
            Fn::GetAtt:
              - Plain
              - LonghaulRevision
    DependsOn:
      - PlainWait0E329AB4DDFD
  Patient:
    Type: Custom::Table
    Properties:
      ServiceToken: token
      Longhaul:
        Timeouts:
          Fn::If:
            - IsLarge
            - Update: 5h
              Create: 9h
            - Update: 5h
              Create: 2h
        Throttle:
          Burst: 4
          Group: tables
          Rate: 2/s
        OnEvent:
          Fn::GetAtt:
            - Loader
            - Arn
        IsComplete:
          Fn::GetAtt:
            - Loader
            - Arn
        WaitHandle:
          Ref: PatientHandleA0741CEC2DDF
        Expanded:
          Ready: true
  PatientHandleA0741CEC2DDF:
    Type: AWS::CloudFormation::WaitConditionHandle
    DependsOn:
      - Loader
  PatientWaitA0741CEC2DDF:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Patient
    Properties:
      Handle:
        Ref: PatientHandleA0741CEC2DDF
      Timeout: "43200"
  PatientReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken: token
      Longhaul:
        Ready:
          Of: Patient
          Id:
            Ref: Patient
          Revision:
            Fn::GetAtt:
              - Patient
              - LonghaulRevision
    DependsOn:
      - PatientWaitA0741CEC2DDF
  Stepped:
    Type: Custom::Table
    Properties:
      ServiceToken: token
      Longhaul:
        StateMachine:
          Ref: Machine
        Timeouts:
          Ref: AWS::NoValue
        Throttle:
          Group: tables
          Rate: 2/s
  Foreign:
    Type: Custom::Table
    Properties:
      ServiceToken:
        Fn::GetAtt:
          - Loader
          - Arn
