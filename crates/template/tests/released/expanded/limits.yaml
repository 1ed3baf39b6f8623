Parameters:
  Width:
    Type: Number
    Default: 2
Conditions:
  IsHome:
    Fn::Equals:
      - Ref: AWS::Region
      - eu-west-1
Resources:
  Zone:
    Type: AWS::Route53::HostedZone
  Www:
    Type: AWS::Route53::RecordSet
    Properties:
      HostedZoneId:
        Ref: Zone
    Metadata:
      Longhaul:
        After:
          Mail:
            Fn::If:
              - IsHome
              - Ref: Mail
              - ""
  Mail:
    Type: AWS::Route53::RecordSet
    Condition: IsHome
    Properties:
      HostedZoneId:
        Ref: Zone
  Search:
    Type: Custom::Search
    Properties:
      ServiceToken: token
      Longhaul:
        OnEvent: build-search
        Timeouts:
          Create: 4h
        WaitHandle:
          Ref: SearchHandle384250E522CF
        Expanded:
          Ready: true
      Name:
        Ref: Colour
  SearchHandle384250E522CF:
    Type: AWS::CloudFormation::WaitConditionHandle
    DependsOn:
      - Colour
  SearchWait384250E522CF:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn:
      - Search
    Properties:
      Handle:
        Ref: SearchHandle384250E522CF
      Timeout: "15600"
  SearchReady:
    Type: Custom::LonghaulReady
    Properties:
      ServiceToken: token
      Longhaul:
        Ready:
          Of: Search
          Id:
            Ref: Search
          Revision:
            Fn::GetAtt:
              - Search
              - LonghaulRevision
          Attributes:
            - Host
    DependsOn:
      - SearchWait384250E522CF
  Colour:
    Type: AWS::SSM::Parameter
  Flavour:
    Type: AWS::SSM::Parameter
    Condition: IsHome
  Shape:
    Type: AWS::SSM::Parameter
    DependsOn:
      - Colour
  Size:
    Type: AWS::SSM::Parameter
    Metadata:
      Longhaul:
        After:
          Flavour:
            Fn::If:
              - IsHome
              - Ref: Flavour
              - ""
  Weight:
    Type: AWS::SSM::Parameter
    DependsOn:
      - Shape
  Address:
    Type: AWS::SSM::Parameter
    Properties:
      Value:
        Fn::GetAtt:
          - SearchReady
          - Host
    DependsOn:
      - Size
