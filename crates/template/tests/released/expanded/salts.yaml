Parameters:
  Password:
    Type: String
    NoEcho: true
  Image:
    Type: AWS::SSM::Parameter::Value<String>
    Default: /images/latest
  Owner:
    Type: String
Resources:
  Child:
    Type: AWS::CloudFormation::Stack
    Properties:
      TemplateURL: child.yaml
  Secret:
    Type: Custom::Job
    Properties:
      ServiceToken: token
      Input:
        Ref: Password
      Longhaul:
        OnEvent: run-job
        Timeouts:
          Create: 2h
          Update: 2h
        WaitHandle:
          Ref: SecretHandle90F78B4B3E71
        Expanded:
          Ready: true
  SecretHandle90F78B4B3E71:
    Type: AWS::CloudFormation::WaitConditionHandle
  SecretWait90F78B4B3E71:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Secret
    Properties:
      Handle:
        Ref: SecretHandle90F78B4B3E71
      Timeout: "8400"
  SecretReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken: token
      Longhaul:
        Ready:
          Of: Secret
          Id:
            Ref: Secret
          Revision:
            Fn::GetAtt:
              - Secret
              - LonghaulRevision
    DependsOn:
      - SecretWait90F78B4B3E71
  Stored:
    Type: Custom::Job
    Properties:
      ServiceToken: token
      Input:
        Ref: Image
      Longhaul:
        OnEvent: run-job
        Timeouts:
          Create: 2h
          Update: 2h
        WaitHandle:
          Ref: StoredHandle60709D90939C
        Expanded:
          Ready: true
  StoredHandle60709D90939C:
    Type: AWS::CloudFormation::WaitConditionHandle
  StoredWait60709D90939C:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Stored
    Properties:
      Handle:
        Ref: StoredHandle60709D90939C
      Timeout: "8400"
  StoredReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken: token
      Longhaul:
        Ready:
          Of: Stored
          Id:
            Ref: Stored
          Revision:
            Fn::GetAtt:
              - Stored
              - LonghaulRevision
    DependsOn:
      - StoredWait60709D90939C
  Unset:
    Type: Custom::Job
    Properties:
      ServiceToken: token
      Input:
        Ref: Owner
      Longhaul:
        OnEvent: run-job
        Timeouts:
          Create: 2h
          Update: 2h
        WaitHandle:
          Ref: UnsetHandle3AF606EDBFB6
        Expanded:
          Ready: true
  UnsetHandle3AF606EDBFB6:
    Type: AWS::CloudFormation::WaitConditionHandle
  UnsetWait3AF606EDBFB6:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Unset
    Properties:
      Handle:
        Ref: UnsetHandle3AF606EDBFB6
      Timeout: "8400"
  UnsetReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken: token
      Longhaul:
        Ready:
          Of: Unset
          Id:
            Ref: Unset
          Revision:
            Fn::GetAtt:
              - Unset
              - LonghaulRevision
    DependsOn:
      - UnsetWait3AF606EDBFB6
  Dynamic:
    Type: Custom::Job
    Properties:
      ServiceToken: token
      Input: "{{resolve:ssm:/input}}"
      Longhaul:
        OnEvent: run-job
        Timeouts:
          Create: 2h
          Update: 2h
        WaitHandle:
          Ref: DynamicHandle18D3EB170514
        Expanded:
          Ready: true
  DynamicHandle18D3EB170514:
    Type: AWS::CloudFormation::WaitConditionHandle
  DynamicWait18D3EB170514:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Dynamic
    Properties:
      Handle:
        Ref: DynamicHandle18D3EB170514
      Timeout: "8400"
  DynamicReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken: token
      Longhaul:
        Ready:
          Of: Dynamic
          Id:
            Ref: Dynamic
          Revision:
            Fn::GetAtt:
              - Dynamic
              - LonghaulRevision
    DependsOn:
      - DynamicWait18D3EB170514
  Nested:
    Type: Custom::Job
    Properties:
      ServiceToken: token
      Input:
        Fn::GetAtt:
          - Child
          - Outputs.Id
      Longhaul:
        OnEvent: run-job
        Timeouts:
          Create: 2h
          Update: 2h
        WaitHandle:
          Ref: NestedHandle89C2BDA06C67
        Expanded:
          Ready: true
  NestedHandle89C2BDA06C67:
    Type: AWS::CloudFormation::WaitConditionHandle
    DependsOn:
      - Child
  NestedWait89C2BDA06C67:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Nested
    Properties:
      Handle:
        Ref: NestedHandle89C2BDA06C67
      Timeout: "8400"
  NestedReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken: token
      Longhaul:
        Ready:
          Of: Nested
          Id:
            Ref: Nested
          Revision:
            Fn::GetAtt:
              - Nested
              - LonghaulRevision
    DependsOn:
      - NestedWait89C2BDA06C67
  Unsalted:
    Type: Custom::Job
    Properties:
      ServiceToken: token
      Input:
        Fn::ImportValue: input
      Longhaul:
        OnEvent: run-job
        Timeouts:
          Create: 2h
          Update: 2h
        WaitHandle:
          Ref: UnsaltedHandleEBDB177600D1
        Expanded:
          Ready: true
  UnsaltedHandleEBDB177600D1:
    Type: AWS::CloudFormation::WaitConditionHandle
  UnsaltedWaitEBDB177600D1:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Unsalted
    Properties:
      Handle:
        Ref: UnsaltedHandleEBDB177600D1
      Timeout: "8400"
  UnsaltedReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken: token
      Longhaul:
        Ready:
          Of: Unsalted
          Id:
            Ref: Unsalted
          Revision:
            Fn::GetAtt:
              - Unsalted
              - LonghaulRevision
    DependsOn:
      - UnsaltedWaitEBDB177600D1
