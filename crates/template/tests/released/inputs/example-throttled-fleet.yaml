Transform: [Longhaul, AWS::Serverless-2016-10-31]
Description: Many SSM parameters, written no faster than SSM allows.

Metadata:
  Longhaul:
    # Custom resources join a group, whose rate is shared by every stack that names it.
    Defaults:
      Custom::Password:
        OnEvent: !GetAtt Handler.Arn
        Throttle: {Group: ssm-writes, Rate: 2/s}
    # CloudFormation's own types are put in lanes, within this template.
    Limits:
      AWS::SSM::Parameter: 1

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
              Action: [ssm:PutParameter, ssm:DeleteParameter]
              Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/${AWS::StackName}/*

  OrdersPassword:
    Type: Custom::Password
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Name: !Sub /${AWS::StackName}/orders/password
  OrdersUser:
    Type: AWS::SSM::Parameter
    Properties: {Type: String, Name: !Sub "/${AWS::StackName}/orders/user", Value: orders}

  BillingPassword:
    Type: Custom::Password
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Name: !Sub /${AWS::StackName}/billing/password
  BillingUser:
    Type: AWS::SSM::Parameter
    Properties: {Type: String, Name: !Sub "/${AWS::StackName}/billing/user", Value: billing}

  SearchPassword:
    Type: Custom::Password
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Name: !Sub /${AWS::StackName}/search/password
  SearchUser:
    Type: AWS::SSM::Parameter
    Properties: {Type: String, Name: !Sub "/${AWS::StackName}/search/user", Value: search}
