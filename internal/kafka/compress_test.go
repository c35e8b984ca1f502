package kafka

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// decode has franz-go read a batch, as a consumer would.
func decode(t *testing.T, batch *Packed) []*kgo.Record {
	t.Helper()
	batch.seal(1, 0, 0)
	fetched, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{},
		&kmsg.FetchResponseTopicPartition{RecordBatches: batch.wire[4:]}, kgo.DefaultDecompressor(), nil)
	require.NoError(t, fetched.Err)
	return fetched.Records
}

func TestARecordComesOutWholeWhereverItsBlocksEnd(t *testing.T) {
	noise, err := io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{}), 3*blockSize))
	require.NoError(t, err)
	for _, codec := range []string{"none", "snappy", "zstd"} {
		compressor, err := NewCompressor(codec)
		require.NoError(t, err)
		for _, text := range [][]byte{noise, bytes.Repeat(noise[:96], blockSize/32)} {
			for _, near := range []int{ownGrowth, ownGrowthOfMany, blockSize, 2 * blockSize, 3 * blockSize} {
				for size := near - 20; size <= near; size++ {
					record := &Record{Key: []byte("key"), Value: text[:size]}
					alone, err := compressor.CompressAlone(Partition{}, record)
					require.NoError(t, err)
					batch := NewBatch(Partition{}, size%2*1000)
					batch.Append(record)
					batch.Append(record)
					pair, err := compressor.CompressWithin(batch, largestBatch)
					require.NoError(t, err)

					records := append(decode(t, alone), decode(t, pair[0])...)
					require.Len(t, records, 3)
					for _, r := range records {
						require.True(t, string(r.Key) == "key" && bytes.Equal(text[:size], r.Value), "%s, %d bytes", codec, size)
					}
				}
			}
		}
	}
}
