AWSTemplateFormatVersion: "2010-09-09"
Transform:
  - AWS::LanguageExtensions # Fills in the parameters first. Otherwise SAM publishes no new version when one changes.
  - AWS::Serverless-2016-10-31
Description: Parley, a chat backend that never loses or doubles a message.

Metadata:
  cfn-lint:
    config:
      ignore_checks: [W1100, W1101] # YAML anchors, which `sam build` expands.

Parameters:
  AlarmEmail:
    Type: String
    Description: Where alarms go. Confirm the subscription in the first email.
    AllowedPattern: '[^@\s]+@[^@\s]+'
  OpenSignUp:
    Type: String
    Description: Whether anyone may make an account in the stack's own user pool.
    AllowedValues: ["no", "yes"]
    Default: "no"
  MobileRedirectUri:
    Type: String
    Description: Where the user pool sends a mobile app after signing in.
    Default: parley://signed-in
  OidcIssuer:
    Type: String
    Description: An outside OpenID Connect issuer, to use instead of a user pool.
    Default: ""
  OidcAudience:
    Type: String
    Description: With an outside issuer, its client ids, separated by commas. The web page uses the first.
    Default: ""
  OidcAllow:
    Type: String
    Description: With an outside issuer, the emails and domains that may sign in, or the word anyone.
    Default: ""
  AllowedOrigins:
    Type: String
    Description: Other web origins that may call the API, separated by commas.
    Default: ""
  DomainName:
    Type: String
    Description: A domain of your own, such as chat.example.com.
    Default: ""
  CertificateArn:
    Type: String
    Description: With a domain, its ACM certificate, which must be in us-east-1.
    Default: ""
  Browser:
    Type: String
    Description: The browser for use_browser. Anything but off adds a function and a layer.
    AllowedValues: ["off", agentcore, endpoint]
    Default: "off"
  BrowserEndpoint:
    Type: String
    Description: With Browser set to endpoint, the wss:// or https:// URL of a browser that speaks CDP.
    AllowedPattern: ((wss|https)://\S+)?
    NoEcho: true # Such a URL often holds a token.
    Default: ""
  Architecture:
    Type: String
    AllowedValues: [arm64, x86_64]
    Default: arm64
  SnapStart:
    Type: String
    Description: PublishedVersions shortens the cold starts that users wait for, and is billed by the hour.
    AllowedValues: [None, PublishedVersions]
    Default: None
  WebAdapterVersion:
    Type: Number
    Description: The version of AWS's Lambda Web Adapter layer.
    Default: 30
  LogRetentionDays:
    Type: Number
    AllowedValues: [1, 3, 7, 14, 30, 90, 180, 365]
    Default: 30

Rules:
  AnOutsideIssuerIsComplete:
    RuleCondition: !Not [!Equals [!Ref OidcIssuer, ""]]
    Assertions:
      - Assert: !And [!Not [!Equals [!Ref OidcAudience, ""]], !Not [!Equals [!Ref OidcAllow, ""]]]
        AssertDescription: OidcIssuer needs OidcAudience and OidcAllow.
  ADomainHasACertificate:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CertificateArn, ""]]
        AssertDescription: DomainName needs CertificateArn.
  ABrowserEndpointHasAUrl:
    RuleCondition: !Equals [!Ref Browser, endpoint]
    Assertions:
      - Assert: !Not [!Equals [!Ref BrowserEndpoint, ""]]
        AssertDescription: Browser=endpoint needs BrowserEndpoint.

Conditions:
  OwnPool: !Equals [!Ref OidcIssuer, ""]
  SignUpIsOpen: !Equals [!Ref OpenSignUp, "yes"]
  OwnDomain: !Not [!Equals [!Ref DomainName, ""]]
  OnArm: !Equals [!Ref Architecture, arm64]
  OnX86: !Equals [!Ref Architecture, x86_64]
  HasBrowser: !Not [!Equals [!Ref Browser, "off"]]
  UsesAgentCore: !Equals [!Ref Browser, agentcore]
  HasBrowserOnArm: !And [!Condition HasBrowser, !Condition OnArm]
  HasBrowserOnX86: !And [!Condition HasBrowser, !Condition OnX86]

Globals:
  Function:
    CodeUri: functions/
    Runtime: python3.13
    Architectures: [!Ref Architecture]
    MemorySize: 1024
    Tracing: Active
    LoggingConfig:
      LogGroup: !Ref Logs
    Layers:
      - !If [OnArm, !Ref CoreArm, !Ref CoreX86]
    Environment:
      Variables:
        POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName
        PARLEY_ALLOWED_ORIGINS: !Ref AllowedOrigins
        PARLEY_BROWSER: !Ref Browser
        PARLEY_AWS_TABLE: !Ref Table
        PARLEY_AWS_BUCKET: !Ref Bucket
        PARLEY_AWS_KEY: !GetAtt VaultKey.Arn
        PARLEY_AWS_TIMER_GROUP: !Ref Timers
        PARLEY_AWS_TIMER_ROLE: !GetAtt TimerRole.Arn
        PARLEY_AWS_DEAD_LETTERS: !GetAtt DeadLetters.Arn
        # These two are spelled out, because each calls a function that needs its ARN.
        PARLEY_AWS_STATE_MACHINE: &state-machine
          Fn::Sub: arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-run
        PARLEY_AWS_TIMER_TARGET: &timer-target
          Fn::Sub: arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-schedule-due

Resources:
  # Data. It outlives the stack, unless the stack's first creation fails.

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: index_pk, AttributeType: S }
        - { AttributeName: index_sk, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      GlobalSecondaryIndexes:
        - IndexName: ordered
          KeySchema:
            - { AttributeName: index_pk, KeyType: HASH }
            - { AttributeName: index_sk, KeyType: RANGE }
          Projection: { ProjectionType: KEYS_ONLY }
      TimeToLiveSpecification: { AttributeName: expires_at, Enabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }

  Bucket: # Unversioned, so that what a user deletes is gone.
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        { BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true }
      CorsConfiguration: # A direct upload's signature is its permission, so its origin does not matter.
        CorsRules: [{ AllowedMethods: [POST], AllowedOrigins: ["*"], AllowedHeaders: ["*"], MaxAge: 7200 }]
      LifecycleConfiguration:
        Rules:
          - { Id: transient, Status: Enabled, Prefix: transient/, ExpirationInDays: 2 }

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition: { Bool: { aws:SecureTransport: "false" } }

  VaultKey:
    Type: AWS::KMS::Key
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: !Sub Wraps the secrets that users save in ${AWS::StackName}.
      EnableKeyRotation: true

  # What a function may do. Each has a role of its own, made of those that it needs.

  UseStore:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - dynamodb:GetItem
              - dynamodb:BatchGetItem
              - dynamodb:Query
              - dynamodb:PutItem
              - dynamodb:UpdateItem
              - dynamodb:DeleteItem
              - dynamodb:ConditionCheckItem
            Resource: !GetAtt Table.Arn
          - { Effect: Allow, Action: dynamodb:Query, Resource: !Sub "${Table.Arn}/index/ordered" }
          - { Effect: Allow, Action: [s3:GetObject, s3:PutObject, s3:DeleteObject], Resource: !Sub "${Bucket.Arn}/*" }
          # Without this, a missing object is a 403.
          - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt Bucket.Arn }

  StartRuns:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: states:StartExecution, Resource: *state-machine }

  SetTimers:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [scheduler:CreateSchedule, scheduler:UpdateSchedule, scheduler:DeleteSchedule]
            Resource: !Sub arn:${AWS::Partition}:scheduler:${AWS::Region}:${AWS::AccountId}:schedule/${Timers}/*
          - Effect: Allow
            Action: iam:PassRole
            Resource: !GetAtt TimerRole.Arn
            Condition: { StringEquals: { iam:PassedToService: scheduler.amazonaws.com } }

  UseVault: # Whoever meets a lapsed run may have to finish it, and that can open its sealed notes.
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: [kms:Encrypt, kms:Decrypt], Resource: !GetAtt VaultKey.Arn }

  UseAgentCore:
    Type: AWS::IAM::ManagedPolicy
    Condition: UsesAgentCore
    Properties:
      Roles: [!Ref BrowserFunctionRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [bedrock-agentcore:StartBrowserSession, bedrock-agentcore:StopBrowserSession]
            Resource: !Sub arn:${AWS::Partition}:bedrock-agentcore:${AWS::Region}:aws:browser/aws.browser.v1
          # This action has no resource type. Connecting takes a session's id, which the role has no way to list.
          - { Effect: Allow, Action: bedrock-agentcore:ConnectBrowserAutomationStream, Resource: "*" }

  # Code. A layer holds the libraries. Both layers are built, since the architecture is chosen at deployment.

  CoreArm:
    Type: AWS::Serverless::LayerVersion
    Condition: OnArm
    Metadata: { BuildMethod: makefile, BuildArchitecture: arm64 }
    Properties:
      LayerName: !Sub ${AWS::StackName}-core
      ContentUri: layers/core/
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]
      RetentionPolicy: Delete

  CoreX86:
    Type: AWS::Serverless::LayerVersion
    Condition: OnX86
    Metadata: { BuildMethod: makefile, BuildArchitecture: x86_64 }
    Properties:
      LayerName: !Sub ${AWS::StackName}-core
      ContentUri: layers/core/
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [x86_64]
      RetentionPolicy: Delete

  BrowserArm:
    Type: AWS::Serverless::LayerVersion
    Condition: HasBrowserOnArm
    Metadata: { BuildMethod: makefile, BuildArchitecture: arm64 }
    Properties:
      LayerName: !Sub ${AWS::StackName}-browser
      ContentUri: layers/browser/
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]
      RetentionPolicy: Delete

  BrowserX86:
    Type: AWS::Serverless::LayerVersion
    Condition: HasBrowserOnX86
    Metadata: { BuildMethod: makefile, BuildArchitecture: x86_64 }
    Properties:
      LayerName: !Sub ${AWS::StackName}-browser
      ContentUri: layers/browser/
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [x86_64]
      RetentionPolicy: Delete

  ApiFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile }
    Properties:
      Description: Short calls, and the web page.
      Handler: api.handler
      Timeout: 29
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      VersionDeletionPolicy: Delete
      SnapStart: { ApplyOn: !Ref SnapStart }
      Policies: [!Ref UseStore, !Ref StartRuns, !Ref SetTimers, !Ref UseVault]
      Environment:
        Variables: &origin-variables
          PARLEY_AWS_ORIGIN_SECRET: &origin-secret
            Fn::Sub: "{{resolve:secretsmanager:${OriginSecret}}}"
          PARLEY_OIDC_ISSUER: !If [OwnPool, !GetAtt UserPool.ProviderURL, !Ref OidcIssuer]
          PARLEY_OIDC_AUDIENCE: !If [OwnPool, !Sub "${WebClient},${MobileClient}", !Ref OidcAudience]
          PARLEY_OIDC_ALLOW: !If [OwnPool, anyone, !Ref OidcAllow]
      Events:
        Everything: { Type: HttpApi, Properties: { ApiId: !Ref Gateway, TimeoutInMillis: 30000 } }

  StreamFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile }
    Properties:
      Description: Streams and slow calls.
      Handler: run.sh
      Timeout: 900
      AutoPublishAlias: live
      AutoPublishAliasAllProperties: true
      VersionDeletionPolicy: Delete
      SnapStart: { ApplyOn: !Ref SnapStart }
      Policies: [!Ref UseStore, !Ref StartRuns, !Ref SetTimers, !Ref UseVault]
      Layers:
        - !If
          - OnArm
          - !Sub arn:aws:lambda:${AWS::Region}:753240598075:layer:LambdaAdapterLayerArm64:${WebAdapterVersion}
          - !Sub arn:aws:lambda:${AWS::Region}:753240598075:layer:LambdaAdapterLayerX86:${WebAdapterVersion}
      Environment:
        Variables:
          <<: *origin-variables
          AWS_LAMBDA_EXEC_WRAPPER: /opt/bootstrap
          AWS_LWA_INVOKE_MODE: response_stream
          AWS_LWA_PORT: "8080"
          AWS_LWA_READINESS_CHECK_PROTOCOL: tcp
      FunctionUrlConfig: { AuthType: NONE, InvokeMode: RESPONSE_STREAM }

  RunStepFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile }
    Properties:
      Description: One step of a run, for the state machine.
      Handler: run_step.handler
      Timeout: 900
      Policies: [!Ref UseStore, !Ref StartRuns, !Ref SetTimers, !Ref UseVault]

  BrowserFunction:
    Type: AWS::Serverless::Function
    Condition: HasBrowser
    Metadata: { BuildMethod: makefile }
    Properties:
      Description: A tool round that drives a remote browser.
      Handler: browser.handler
      Timeout: 900
      MemorySize: 2048
      Policies: [!Ref UseStore, !Ref StartRuns, !Ref SetTimers, !Ref UseVault]
      Layers:
        - !If [OnArm, !Ref BrowserArm, !Ref BrowserX86]
      Environment:
        Variables: # The other functions know only that there is a browser.
          PARLEY_BROWSER: !If [UsesAgentCore, agentcore, !Ref BrowserEndpoint]

  ScheduleDueFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile }
    Properties:
      Description: The due item of a timer that went off.
      FunctionName: !Sub ${AWS::StackName}-schedule-due
      Handler: schedule_due.handler
      Timeout: 120
      MemorySize: 512
      Policies: [!Ref UseStore, !Ref StartRuns, !Ref SetTimers, !Ref UseVault]
      DeadLetterQueue: { Type: SQS, TargetArn: !GetAtt DeadLetters.Arn }

  SweeperFunction:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile }
    Properties:
      Description: Whatever is due and was not done.
      Handler: sweeper.handler
      Timeout: 120
      MemorySize: 512
      Policies: [!Ref UseStore, !Ref StartRuns, !Ref SetTimers, !Ref UseVault]
      DeadLetterQueue: { Type: SQS, TargetArn: !GetAtt DeadLetters.Arn }
      EventInvokeConfig: { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 } # The next sweep is the retry.
      Events:
        EveryMinute: { Type: Schedule, Properties: { Schedule: rate(1 minute) } }

  RunMachine:
    Type: AWS::Serverless::StateMachine
    Properties:
      Name: !Sub ${AWS::StackName}-run
      DefinitionUri: statemachines/run.asl.json
      DefinitionSubstitutions:
        Partition: !Ref AWS::Partition
        RunStep: !GetAtt RunStepFunction.Arn
        BrowserStep: &browser-step
          Fn::If: [HasBrowser, !GetAtt BrowserFunction.Arn, !GetAtt RunStepFunction.Arn]
      Tracing: { Enabled: true }
      Policies:
        - Statement:
            - { Effect: Allow, Action: lambda:InvokeFunction, Resource: !GetAtt RunStepFunction.Arn }
            - { Effect: Allow, Action: lambda:InvokeFunction, Resource: *browser-step }

  Timers:
    Type: AWS::Scheduler::ScheduleGroup
    Properties:
      Name: !Sub ${AWS::StackName}-timers

  TimerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: { Service: scheduler.amazonaws.com }
            Condition: { StringEquals: { aws:SourceAccount: !Ref AWS::AccountId } }
      Policies:
        - PolicyName: fire
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { Effect: Allow, Action: lambda:InvokeFunction, Resource: *timer-target }
              - { Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt DeadLetters.Arn }

  # The edge. The app checks tokens and answers CORS itself, and a secret header keeps others off the origins.

  OriginSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: What CloudFront shows to Parley's origins.
      GenerateSecretString: { PasswordLength: 48, ExcludePunctuation: true }

  Gateway:
    Type: AWS::Serverless::HttpApi

  EdgeFunction:
    Type: AWS::CloudFront::Function
    Properties:
      Name: !Sub ${AWS::StackName}-${AWS::Region}
      AutoPublish: true
      FunctionConfig: { Comment: Fits requests and replies to Lambda origins., Runtime: cloudfront-js-2.0 }
      FunctionCode: |
        function handler(event) {
          const request = event.request, response = event.response;
          if (response) {
            // A streamed reply with no body hangs, so the stream function sent a byte, and its true status in a header.
            const status = response.headers["x-parley-status"];
            if (status) {
              delete response.headers["x-parley-status"];
              response.statusCode = Number(status.value);
              response.body = { encoding: "text", data: "" };
            }
            return response;
          }
          if (request.method === "HEAD" && request.uri.startsWith("/api/")) {
            return { statusCode: 405 }; // No route takes it, and its reply could carry no byte.
          }
          // Naming the distribution in a function's environment would make a cycle.
          request.headers["x-parley-host"] = { value: request.headers.host.value };
          return request;
        }

  Distribution:
    Type: AWS::CloudFront::Distribution
    Metadata:
      cfn-lint: { config: { ignore_checks: [W1030] } } # A rule keeps the empty CertificateArn from being used.
    Properties:
      DistributionConfig:
        Enabled: true
        Comment: !Ref AWS::StackName
        HttpVersion: http2and3
        Aliases: !If [OwnDomain, [!Ref DomainName], !Ref AWS::NoValue]
        ViewerCertificate: !If
          - OwnDomain
          - { AcmCertificateArn: !Ref CertificateArn, SslSupportMethod: sni-only, MinimumProtocolVersion: TLSv1.2_2021 }
          - { CloudFrontDefaultCertificate: true }
        Origins:
          - Id: api
            DomainName: !Sub ${Gateway}.execute-api.${AWS::Region}.${AWS::URLSuffix}
            OriginCustomHeaders: [{ HeaderName: x-parley-origin, HeaderValue: *origin-secret }]
            CustomOriginConfig: { OriginProtocolPolicy: https-only, OriginSSLProtocols: [TLSv1.2], OriginReadTimeout: 35 }
          - Id: stream
            DomainName: !Select [2, !Split [/, !GetAtt StreamFunctionUrl.FunctionUrl]]
            OriginCustomHeaders: [{ HeaderName: x-parley-origin, HeaderValue: *origin-secret }]
            CustomOriginConfig: { OriginProtocolPolicy: https-only, OriginSSLProtocols: [TLSv1.2], OriginReadTimeout: 120 }
        DefaultCacheBehavior: &to-api
          TargetOriginId: api
          ViewerProtocolPolicy: redirect-to-https
          AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
          CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad # CachingDisabled
          OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac # AllViewerExceptHostHeader
          FunctionAssociations:
            - { EventType: viewer-request, FunctionARN: !GetAtt EdgeFunction.FunctionARN }
        CacheBehaviors:
          - &to-stream
            <<: *to-api
            PathPattern: /api/chats/*/messages/stream
            TargetOriginId: stream
            FunctionAssociations:
              - { EventType: viewer-request, FunctionARN: !GetAtt EdgeFunction.FunctionARN }
              - { EventType: viewer-response, FunctionARN: !GetAtt EdgeFunction.FunctionARN }
          - { <<: *to-stream, PathPattern: /api/runs/*/events }
          - { <<: *to-stream, PathPattern: /api/providers/*/check }
          - { <<: *to-stream, PathPattern: /api/mcp-servers* }
          - { <<: *to-stream, PathPattern: /api/tools* }
          - { <<: *to-stream, PathPattern: /api/chats/*/attachments* }
          - { <<: *to-stream, PathPattern: /api/chats/*/images/generate }
          - { <<: *to-stream, PathPattern: /api/transcriptions }
          - { <<: *to-stream, PathPattern: /v1/* }
          - { <<: *to-stream, PathPattern: /realtime }
          - { <<: *to-stream, PathPattern: /api/chat }
          - { <<: *to-stream, PathPattern: /api/generate }
          - { <<: *to-stream, PathPattern: /api/embed* }
          - { <<: *to-stream, PathPattern: /api/rooms/*/files* }
          - { <<: *to-stream, PathPattern: /api/search }
          - { <<: *to-stream, PathPattern: /api/chats/*/fork }
          - { <<: *to-stream, PathPattern: /api/chats/*/export }
          - { <<: *to-stream, PathPattern: /api/chats/import }
          - { <<: *to-stream, PathPattern: /api/imports* }
          - { <<: *to-stream, PathPattern: /api/exports* }
          - { <<: *to-stream, PathPattern: /api/chats/*/remote/* }
          - { <<: *to-stream, PathPattern: /api/chats/*/artifact-actions }
          - { <<: *to-stream, PathPattern: /api/agents/*/check }
          - PathPattern: /assets/* # The web page's files, whose names hold a hash.
            TargetOriginId: api
            ViewerProtocolPolicy: redirect-to-https
            CachePolicyId: 658327ea-f89d-4fab-a63d-7e88639e58f6 # CachingOptimized
            Compress: true
        CustomErrorResponses: # CloudFront would keep each for ten seconds, and give it to whoever asks next.
          - { ErrorCode: 404, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 414, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 500, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 501, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 502, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 503, ErrorCachingMinTTL: 0 }
          - { ErrorCode: 504, ErrorCachingMinTTL: 0 }

  # Signing in, unless an outside issuer does it.

  UserPool:
    Type: AWS::Cognito::UserPool
    Condition: OwnPool
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      UserPoolTier: LITE
      UsernameAttributes: [email]
      UsernameConfiguration: { CaseSensitive: false }
      AutoVerifiedAttributes: [email]
      UserAttributeUpdateSettings: { AttributesRequireVerificationBeforeUpdate: [email] }
      AccountRecoverySetting: { RecoveryMechanisms: [{ Name: verified_email, Priority: 1 }] }
      Policies: { PasswordPolicy: { MinimumLength: 12, TemporaryPasswordValidityDays: 7 } }
      AdminCreateUserConfig:
        AllowAdminCreateUserOnly: !If [SignUpIsOpen, false, true]
        InviteMessageTemplate:
          EmailSubject: You are invited to Parley
          EmailMessage: Sign in to Parley as {username} within a week. Your first password is {####}

  UserPoolDomain:
    Type: AWS::Cognito::UserPoolDomain
    Condition: OwnPool
    Properties:
      UserPoolId: !Ref UserPool
      Domain: !Sub ["parley-${Id}", { Id: !Select [2, !Split [/, !Ref AWS::StackId]] }]

  WebClient:
    Type: AWS::Cognito::UserPoolClient
    Condition: OwnPool
    Properties:
      <<: &public-client
        UserPoolId: !Ref UserPool
        SupportedIdentityProviders: [COGNITO]
        AllowedOAuthFlowsUserPoolClient: true
        AllowedOAuthFlows: [code]
        AllowedOAuthScopes: [openid, email, profile]
        ExplicitAuthFlows: [ALLOW_USER_SRP_AUTH, ALLOW_REFRESH_TOKEN_AUTH]
        PreventUserExistenceErrors: ENABLED
      ClientName: web
      CallbackURLs: [https://parley.invalid/] # WebClientUrls puts the stack's address here.

  MobileClient:
    Type: AWS::Cognito::UserPoolClient
    Condition: OwnPool
    Properties:
      <<: *public-client
      ClientName: mobile
      CallbackURLs: [!Ref MobileRedirectUri]
      LogoutURLs: [!Ref MobileRedirectUri]

  # The distribution needs the functions, and they need the client's id. So the client learns the address afterwards.
  WebClientUrls:
    Type: Custom::WebClientUrls
    Condition: OwnPool
    Properties:
      ServiceToken: !GetAtt WebClientUrlsFunction.Arn
      ServiceTimeout: 120
      Client: *public-client # A change to the client resets its addresses, and so must set them again.
      ClientId: !Ref WebClient
      Url: &url
        Fn::If: [OwnDomain, !Sub "https://${DomainName}", !Sub "https://${Distribution.DomainName}"]

  WebClientUrlsFunction:
    Type: AWS::Serverless::Function
    Condition: OwnPool
    Metadata: { BuildMethod: makefile }
    Properties:
      Description: Tells the user pool the stack's address, during a deployment.
      Handler: web_client_urls.handler
      Timeout: 60
      Policies:
        - Statement:
            - Effect: Allow
              Action: [cognito-idp:DescribeUserPoolClient, cognito-idp:UpdateUserPoolClient]
              Resource: !GetAtt UserPool.Arn

  # Watching.

  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  Alarms:
    Type: AWS::SNS::Topic
    Properties:
      Subscription: [{ Protocol: email, Endpoint: !Ref AlarmEmail }]

  FaultAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: &on-any
        Statistic: Sum
        Period: 300
        EvaluationPeriods: 1
        Threshold: 0
        ComparisonOperator: GreaterThanThreshold
        TreatMissingData: notBreaching
        AlarmActions: [!Ref Alarms]
      AlarmDescription: A function logged an error. Search the log group for level ERROR.
      Namespace: !Sub Parley/${AWS::StackName}
      MetricName: Faults

  FaultCount:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.level = "ERROR" }'
      MetricTransformations:
        - { MetricNamespace: !Sub "Parley/${AWS::StackName}", MetricName: Faults, MetricValue: "1" }

  GatewayAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *on-any
      AlarmDescription: Short calls got a 5xx. If the log has nothing, Lambda's concurrency quota may be used up.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{ Name: ApiId, Value: !Ref Gateway }]

  StreamErrorAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *on-any
      AlarmDescription: The stream function crashed or timed out.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref StreamFunction }]

  StreamThrottleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *on-any
      AlarmDescription: Streams were refused. Ask for a higher Lambda concurrency quota.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref StreamFunction }]

  ExecutionAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *on-any
      AlarmDescription: The state machine gave up on a run.
      Namespace: AWS/States
      MetricName: ExecutionsFailed
      Dimensions: [{ Name: StateMachineArn, Value: !Ref RunMachine }]

  DeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *on-any
      AlarmDescription: A timer or a sweep failed. Its event is in the dead-letter queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetters.QueueName }]

Outputs:
  Url:
    Description: Parley's address, for browsers and API clients.
    Value: *url
  DistributionDomain:
    Description: What a domain of your own must point to.
    Value: !GetAtt Distribution.DomainName
  TableName:
    Value: !Ref Table
  BucketName:
    Value: !Ref Bucket
  LogGroup:
    Value: !Ref Logs
  UserPoolId:
    Condition: OwnPool
    Value: !Ref UserPool
  Issuer:
    Condition: OwnPool
    Value: !GetAtt UserPool.ProviderURL
  MobileClientId:
    Condition: OwnPool
    Value: !Ref MobileClient
