package replica

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

func (f *folder) notify() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// startCompressing compresses every file but the last, beside the copying.
func (f *folder) startCompressing(ctx context.Context, logger *slog.Logger) {
	f.notify()
	f.compressor.Go(func() (err error) {
		for range f.wake {
			if err = f.compressClosed(ctx); err != nil && ctx.Err() == nil {
				logger.Warn("a file stays as it is until the next one begins", "cause", err.Error())
			}
		}
		return err
	})
}

func (f *folder) compressClosed(ctx context.Context) error {
	files, err := f.list()
	for _, file := range files {
		if err == nil && file.Name != files[len(files)-1].Name && filepath.Base(file.Path) == file.Name {
			if err = f.compress(ctx, file); err != nil {
				err = fmt.Errorf("compressing %s: %w", file.Name, err)
			}
		}
	}
	return err
}

// compress removes a file only once its twin is on the disk, and has read back the same.
func (f *folder) compress(ctx context.Context, file archive.File) error {
	part := filepath.Join(f.path, "."+file.Name+".part")
	defer os.Remove(part)
	packed, err := os.OpenFile(part, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	defer packed.Close()
	want, err := compressTo(ctx, packed, file.Path)
	if err := errors.Join(err, packed.Sync()); err != nil {
		return err
	}
	if got, err := copyContent(ctx, io.Discard, part); err != nil || got != want {
		return errors.Join(errors.New("it reads back differently"), err)
	}
	if err := os.Rename(part, file.Path+".zst"); err != nil {
		return err
	}
	_ = f.handle.Sync() // not every volume can
	return os.Remove(file.Path)
}

// compressTo is copyContent through zstd.
func compressTo(ctx context.Context, to io.Writer, path string) (sum uint32, err error) {
	encoder, err := zstd.NewWriter(to, zstd.WithEncoderConcurrency(1))
	if err != nil {
		return 0, err
	}
	sum, err = copyContent(ctx, encoder, path)
	return sum, errors.Join(err, encoder.Close())
}

func copyContent(ctx context.Context, to io.Writer, path string) (sum uint32, err error) {
	content, err := archive.OpenContent(ctx, storage.Local{}, path)
	if err != nil {
		return 0, err
	}
	defer content.Close()
	summer := crc32.NewIEEE()
	_, err = io.Copy(io.MultiWriter(to, summer), content)
	return summer.Sum32(), err
}
