Transform:
  - AWS::Serverless-2016-10-31
Description: Many SSM parameters, written no faster than SSM allows.
Resources:
  Handler:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: handler
      Handler: password.on_event
      Runtime: python3.13
      Timeout: 60
      Policies:
        - Statement:
            - Effect: Allow
              Action:
                - ssm:PutParameter
                - ssm:DeleteParameter
              Resource:
                Fn::Sub: arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${AWS::StackName}/*
      Tags:
        longhaul: longhaul
  OrdersPassword:
    Type: Custom::Password
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Name:
        Fn::Sub: /${AWS::StackName}/orders/password
      Longhaul:
        OnEvent:
          Fn::GetAtt:
            - Handler
            - Arn
        Throttle:
          Group: ssm-writes
          Rate: 2/s
  OrdersUser:
    Type: AWS::SSM::Parameter
    Properties:
      Type: String
      Name:
        Fn::Sub: /${AWS::StackName}/orders/user
      Value: orders
    DependsOn:
      - BillingUser
  BillingPassword:
    Type: Custom::Password
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Name:
        Fn::Sub: /${AWS::StackName}/billing/password
      Longhaul:
        OnEvent:
          Fn::GetAtt:
            - Handler
            - Arn
        Throttle:
          Group: ssm-writes
          Rate: 2/s
  BillingUser:
    Type: AWS::SSM::Parameter
    Properties:
      Type: String
      Name:
        Fn::Sub: /${AWS::StackName}/billing/user
      Value: billing
  SearchPassword:
    Type: Custom::Password
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      Name:
        Fn::Sub: /${AWS::StackName}/search/password
      Longhaul:
        OnEvent:
          Fn::GetAtt:
            - Handler
            - Arn
        Throttle:
          Group: ssm-writes
          Rate: 2/s
  SearchUser:
    Type: AWS::SSM::Parameter
    Properties:
      Type: String
      Name:
        Fn::Sub: /${AWS::StackName}/search/user
      Value: search
    DependsOn:
      - OrdersUser
