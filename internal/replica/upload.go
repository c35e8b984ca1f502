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

// An uploader keeps a bucket a copy of a temporary folder. An object can't be added to, so the open file is uploaded whole, again and again.
// Nil does nothing.
type uploader struct {
	*Options
	folder   *folder
	uploaded archive.File // the last, with its size
	at       time.Time
	isDue    bool // a file has been closed
}

// newUploader fills an empty folder with the bucket's last file.
func newUploader(ctx context.Context, o *Options, to *folder) (*uploader, error) {
	u := &uploader{Options: o, folder: to, at: time.Now()}
	listed, err := o.Buckets.List(ctx, o.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var paths []string
	for _, object := range listed {
		if object.Path == storage.Join(o.Dir, path.Base(object.Path)) {
			paths = append(paths, object.Path)
		}
	}
	files, err := binlogsAmong(paths)
	if err != nil || len(files) == 0 {
		return u, err
	}
	return u, u.download(ctx, files[len(files)-1])
}

func (u *uploader) download(ctx context.Context, last archive.File) error {
	stored, err := u.Buckets.Open(ctx, last.Path)
	if err != nil {
		return err
	}
	defer stored.Close()
	u.uploaded = archive.File{Path: filepath.Join(u.folder.path, path.Base(last.Path)), Name: last.Name}
	local, err := os.Create(u.uploaded.Path)
	if err != nil {
		return err
	}
	u.uploaded.Size, err = io.Copy(local, stored)
	return errors.Join(err, local.Close())
}

func (u *uploader) fileClosed() {
	if u != nil {
		u.isDue = true
	}
}

// keepUp uploads if a file has been closed, or it is time to.
func (u *uploader) keepUp(ctx context.Context) error {
	if u == nil || !u.isDue && time.Since(u.at) < u.UploadInterval {
		return nil
	}
	return u.upload(ctx)
}

// upload goes in order, so that the bucket never has a file without all of the one before it.
func (u *uploader) upload(ctx context.Context) error {
	files, err := u.folder.list()
	for i := 0; i < len(files) && err == nil; i++ {
		err = u.uploadFile(ctx, files[i], i < len(files)-1)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errUpload, err)
	}
	u.at, u.isDue = time.Now(), false
	return nil
}

var errUpload = errors.New("uploading")

func (u *uploader) uploadFile(ctx context.Context, file archive.File, isWhole bool) error {
	info, err := os.Stat(file.Path)
	if err != nil {
		return err
	}
	file.Size = info.Size()
	to := storage.Join(u.Dir, file.Name)
	put := func(to string, write func(context.Context, io.Writer, string) (uint32, error)) error {
		return u.Buckets.Put(ctx, to, file.Size, func(w io.Writer) error {
			_, err := write(ctx, w, file.Path)
			return err
		})
	}
	switch isPlain := filepath.Base(file.Path) == file.Name; {
	case isWhole && isPlain && u.Compress:
		if err = put(to+".zst", compressTo); err == nil {
			err = u.Buckets.Delete(ctx, to)
		}
	case file != u.uploaded:
		err = put(to, copyContent)
	}
	if err != nil {
		return err
	}
	u.uploaded = file
	if isWhole {
		return os.Remove(file.Path)
	}
	return nil
}
