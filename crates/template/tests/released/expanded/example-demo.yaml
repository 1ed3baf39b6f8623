AWSTemplateFormatVersion: "2010-09-09"
Transform:
  - AWS::Serverless-2016-10-31
Description: A warehouse that takes longer to build than CloudFormation waits
Parameters:
  Size:
    Description: There is no room for a colossal one, but that comes out late.
    Type: String
    AllowedValues:
      - small
      - large
      - colossal
    Default: small
Globals:
  Function:
    Runtime: python3.13
    Timeout: 30
Resources:
  Warehouse:
    Type: Custom::Warehouse
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      ServiceTimeout: 15
      Longhaul:
        OnEvent:
          Fn::GetAtt:
            - OnEvent
            - Arn
        IsComplete:
          Fn::GetAtt:
            - IsComplete
            - Arn
        Timeouts:
          Create: 5m
          Update: 5m
          Delete: 50s
        Polling:
          NoWait: 0
          Interval: 4s
        WaitHandle:
          Ref: WarehouseHandle9EE23CC9B8A1
        Expanded:
          Ready: true
          Relays: 3
      Size:
        Ref: Size
    DependsOn:
      - WarehouseRelay1
  WarehouseRelay1:
    Type: Custom::LonghaulRelay
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      ServiceTimeout: 15
      Longhaul:
        Relay:
          Of: Warehouse
          Index: 1
    DependsOn:
      - WarehouseRelay2
  WarehouseRelay2:
    Type: Custom::LonghaulRelay
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      ServiceTimeout: 15
      Longhaul:
        Relay:
          Of: Warehouse
          Index: 2
    DependsOn:
      - WarehouseRelay3
  WarehouseRelay3:
    Type: Custom::LonghaulRelay
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      ServiceTimeout: 15
      Longhaul:
        Relay:
          Of: Warehouse
          Index: 3
    DependsOn:
      - IsComplete
      - OnEvent
  WarehouseHandle9EE23CC9B8A1:
    Type: AWS::CloudFormation::WaitConditionHandle
    DependsOn:
      - IsComplete
      - OnEvent
  WarehouseWait9EE23CC9B8A1:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Warehouse
    Properties:
      Handle:
        Ref: WarehouseHandle9EE23CC9B8A1
      Timeout: "1500"
  WarehouseReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken:
        Fn::ImportValue: longhaul-ServiceToken
      ServiceTimeout: 15
      Longhaul:
        Ready:
          Of: Warehouse
          Id:
            Ref: Warehouse
          Revision:
            Fn::GetAtt:
              - Warehouse
              - LonghaulRevision
          Attributes:
            - Endpoint
    DependsOn:
      - WarehouseWait9EE23CC9B8A1
  Consumer:
    Type: AWS::SSM::Parameter
    Properties:
      Type: String
      Value:
        Fn::GetAtt:
          - WarehouseReady
          - Endpoint
  OnEvent:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: handlers
      Handler: warehouse.on_event
      Tags:
        longhaul: longhaul
  IsComplete:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: handlers
      Handler: warehouse.is_complete
      Tags:
        longhaul: longhaul
Outputs:
  Endpoint:
    Value:
      Fn::GetAtt:
        - WarehouseReady
        - Endpoint
