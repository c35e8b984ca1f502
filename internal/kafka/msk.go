package kafka

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
)

// mskLogin is OAUTHBEARER, with a request that AWS's credentials have signed for its token.
const mskLogin = "AWS-MSK-IAM"

var mskHost = regexp.MustCompile(`\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com`)

// regionOf returns "" unless a broker has one of MSK's own names.
func regionOf(brokers []string) string {
	if parts := mskHost.FindStringSubmatch(strings.Join(brokers, ",")); parts != nil {
		return parts[1]
	}
	return ""
}

// signToken keeps the credentials' provider, which renews them.
func (l *login) signToken(ctx context.Context) (string, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.aws == nil {
		found, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(cmp.Or(l.settings.AWSRegion, l.brokersRegion)))
		switch {
		case err != nil:
			return "", denied("AWS's settings can't be read: %v", err)
		case found.Region == "":
			return "", denied("the region of the MSK cluster is unknown. Set kafka.sasl.aws_region")
		}
		l.aws = &found
	}
	token, _, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, l.aws.Region, l.aws.Credentials)
	if err != nil {
		l.aws = nil
		return "", denied("no credentials of AWS are found (%v). Give AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, a profile, "+
			"or a service account's role", err)
	}
	return token, nil
}

var errMSKRefused = denied("the broker refused the login with IAM. Check the region, and that the policy allows kafka-cluster:Connect")
