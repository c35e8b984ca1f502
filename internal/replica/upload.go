package replica

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/binlog2kafka/binlog2kafka/internal/archive"
	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

// Buckets is a store that can be written to.
type Buckets interface {
	storage.Store
	Put(ctx context.Context, path string, size int64, write func(io.Writer) error) error
	Delete(ctx context.Context, path string) error
}

// downloadLast fills an empty folder with the bucket's last file.
func (f *fetcher) downloadLast(ctx context.Context) error {
	listed, err := f.Buckets.List(ctx, f.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var paths []string
	for _, object := range listed {
		if object.Path == storage.Join(f.Dir, path.Base(object.Path)) {
			paths = append(paths, object.Path)
		}
	}
	files, err := binlogsAmong(paths)
	if err != nil || len(files) == 0 {
		return err
	}
	last := files[len(files)-1]
	stored, err := f.Buckets.Open(ctx, last.Path)
	if err != nil {
		return err
	}
	defer stored.Close()
	f.uploaded = archive.File{Path: filepath.Join(f.folder.path, path.Base(last.Path)), Name: last.Name}
	local, err := os.Create(f.uploaded.Path)
	if err != nil {
		return err
	}
	f.uploaded.Size, err = io.Copy(local, stored)
	return errors.Join(err, local.Close())
}

// keepUp uploads if a file has been closed, or it is time to.
func (f *fetcher) keepUp(ctx context.Context) error {
	if !f.isToBucket || !f.isUploadDue && time.Since(f.uploadedAt) < f.UploadInterval {
		return nil
	}
	return f.upload(ctx)
}

// upload keeps the bucket a copy of the temporary folder. An object can't be added to, so the open file is uploaded whole, again and again.
// It goes in order, so that the bucket never has a file without all of the one before it.
func (f *fetcher) upload(ctx context.Context) error {
	files, err := f.folder.list()
	for i := 0; i < len(files) && err == nil; i++ {
		err = f.uploadFile(ctx, files[i], i < len(files)-1)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errUpload, err)
	}
	f.uploadedAt, f.isUploadDue = time.Now(), false
	return nil
}

var errUpload = errors.New("uploading")

func (f *fetcher) uploadFile(ctx context.Context, file archive.File, isWhole bool) error {
	info, err := os.Stat(file.Path)
	if err != nil {
		return err
	}
	file.Size = info.Size()
	to := storage.Join(f.Dir, file.Name)
	put := func(to string, write func(context.Context, io.Writer, string) (uint32, error)) error {
		return f.Buckets.Put(ctx, to, file.Size, func(w io.Writer) error {
			_, err := write(ctx, w, file.Path)
			return err
		})
	}
	switch isPlain := filepath.Base(file.Path) == file.Name; {
	case isWhole && isPlain && f.Compress:
		if err = put(to+".zst", compressTo); err == nil {
			err = f.Buckets.Delete(ctx, to)
		}
	case file != f.uploaded:
		err = put(to, copyContent)
	}
	if err != nil {
		return err
	}
	f.uploaded = file
	if isWhole {
		return os.Remove(file.Path)
	}
	return nil
}
