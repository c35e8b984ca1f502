//go:build e2e

package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/binlog2kafka/binlog2kafka/exporter"
	"github.com/binlog2kafka/binlog2kafka/internal/testrun"
	"github.com/binlog2kafka/binlog2kafka/internal/testserver"
)

// serve runs an installed server until the test ends, and returns once it has made the bucket.
func serve(t *testing.T, createBucket func() error, program string, arguments ...string) {
	t.Helper()
	testserver.IsolateClouds(t)
	var log testrun.LogBuffer
	server := exec.CommandContext(t.Context(), filepath.Join(os.Getenv("TEST_SERVERS"), program), arguments...)
	server.Dir, server.Stdout, server.Stderr = t.TempDir(), &log, &log
	require.NoError(t, server.Start(), "run these tests with `make e2e-buckets`")
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test kills it
	isUp := assert.EventuallyWithT(t, func(c *assert.CollectT) { require.NoError(c, createBucket()) }, time.Minute, 200*time.Millisecond)
	require.True(t, isUp, log.String())
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(log.String())
		}
	})
}

func freePort(t *testing.T) string {
	t.Helper()
	_, port, err := net.SplitHostPort(freeAddress(t))
	require.NoError(t, err)
	return port
}

func TestRealBucketsOfS3(t *testing.T) {
	port := freePort(t)
	endpoint := "http://127.0.0.1:" + port
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1", Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(testserver.AccessKey, testserver.SecretKey, ""),
	})
	arguments := []string{"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64",
		"-s3", "-s3.port=" + port, "-s3.port.iceberg=0", "-s3.config=" + save(t, fmt.Appendf(nil,
			`{"identities":[{"name":"test","credentials":[{"accessKey":%q,"secretKey":%q}],"actions":["Admin"]}]}`, testserver.AccessKey, testserver.SecretKey))}
	for _, part := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		arguments = append(arguments, "-"+part+"="+freePort(t))
	}
	serve(t, func() error {
		_, _ = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(testserver.BucketName)}) // an earlier try may have
		// It holds large writes back until it has made its volumes.
		var writers errgroup.Group
		for i := range 8 {
			writers.Go(func() error {
				large := bytes.NewReader(make([]byte, 2<<20))
				_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new(testserver.BucketName), Key: new(fmt.Sprint("up", i)), Body: large})
				return err
			})
		}
		return writers.Wait()
	}, "seaweedfs/bin/weed", arguments...)
	b := testserver.ProxyS3(t, endpoint)
	testrun.CheckBucket(t, b)

	b.Intercept(nil)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, b.URL("logs")).Err, "SignatureDoesNotMatch")
}

func TestRealBucketsOfGoogle(t *testing.T) {
	port := freePort(t)
	b := testserver.ProxyBucket(t, "gs", "http://127.0.0.1:"+port)
	t.Setenv("STORAGE_EMULATOR_HOST", b.Address)
	serve(t, func() error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://127.0.0.1:"+port+"/storage/v1/b",
			strings.NewReader(`{"name":"`+testserver.BucketName+`"}`))
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}, "gcs/fake-gcs-server", "-scheme=http", "-host=127.0.0.1", "-port="+port, "-backend=memory", "-log-level=error",
		"-public-host="+b.Address, "-external-url=http://"+b.Address)
	testrun.CheckBucket(t, b)
}

func TestRealBucketsOfAzure(t *testing.T) {
	port, key := freePort(t), base64.StdEncoding.EncodeToString([]byte(testserver.SecretKey))
	b := testserver.ProxyBucket(t, "azblob", "http://127.0.0.1:"+port)
	connection := func(key string) string {
		return "DefaultEndpointsProtocol=http;AccountName=test;AccountKey=" + key + ";BlobEndpoint=http://" + b.Address + "/test"
	}
	t.Setenv("AZURITE_ACCOUNTS", "test:"+key)
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", connection(key))
	client, err := azblob.NewClientFromConnectionString(connection(key), nil)
	require.NoError(t, err)
	serve(t, func() error {
		_, err := client.CreateContainer(t.Context(), testserver.BucketName, nil)
		return err
	}, "azurite/node_modules/.bin/azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", port, "--inMemoryPersistence", "--silent",
		"--skipApiVersionCheck", "--disableTelemetry")
	testrun.CheckBucket(t, b)

	b.Intercept(nil)
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", connection(base64.StdEncoding.EncodeToString([]byte("wrong"))))
	testrun.RequireKind(t, exporter.Settings, testrun.TryDump(t, b.URL("logs")).Err, "credentials are refused")
}

// The operators of MOCO and PXC copy a server's files with these commands.
func TestTheCopiesOfKubernetesOperators(t *testing.T) {
	s := testserver.StartMySQL(t, "8.0", "--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--binlog-row-metadata=FULL")
	s.Run("CREATE DATABASE d; CREATE TABLE d.t (id INT PRIMARY KEY)")
	moco, pxc, rows := t.TempDir(), t.TempDir(), 0
	insert := func() { s.Run(fmt.Sprintf("INSERT INTO d.t VALUES (%d)", rows)); rows++ }
	status := func() []string { return s.Select("SHOW MASTER STATUS")[0] }
	dumped := status()
	for day := range 4 {
		insert()
		s.Run(strings.Repeat("FLUSH BINARY LOGS;", day) + "DO 0")
		insert()
		next, work := status(), t.TempDir()
		insert() // while the dump is taken
		require.NoError(t, os.Mkdir(work+"/binlog", 0o700))
		s.Tool("mysqlbinlog", "--read-from-remote-master=BINLOG-DUMP-GTIDS", "--exclude-gtids="+dumped[4], "-t", "--raw",
			"--result-file="+work+"/binlog/", dumped[0])
		shell(t, work, `mkdir "$1" && tar -c -f - binlog | zstd -q >"$1/binlog.tar.zst"`, fmt.Sprintf("%s/2026010%d-000000", moco, day+1))
		dumped = next
	}
	assert.Equal(t, testrun.Sequence(rows), testrun.IDs(t, dump(t, moco)))

	logs := s.Select("SHOW BINARY LOGS")
	s.Run("FLUSH BINARY LOGS")
	for i, log := range logs {
		if len(s.Select("SHOW BINLOG EVENTS IN '"+log[0]+"'")) > 3 {
			s.Tool("mysqlbinlog", "-R", "--raw", "--result-file="+pxc+"/", log[0])
			require.NoError(t, os.Rename(filepath.Join(pxc, log[0]), fmt.Sprintf("%s/binlog_1767225600_%s_%032x", pxc, filepath.Ext(log[0])[1:], 99-i)))
		}
	}
	assert.True(t, bytes.Equal(dump(t, s.Binlogs), dump(t, pxc)))
}
