package main

import (
	"context"
	"encoding/xml"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// startBucket serves a folder as S3 does, and begins each answer after a delay. It returns the options of its URL.
// It does as little as it can, since it shares the cores with what is timed.
func startBucket(ctx context.Context, folder string, delay time.Duration) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	objects, err := objectsIn(folder)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /bench", func(w http.ResponseWriter, r *http.Request) { list(w, r, objects) })
	routes.HandleFunc("GET /bench/{key...}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", tag)
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeFile(w, r, filepath.Join(folder, r.PathValue("key"))) // by sendfile, which ServeFileFS doesn't use
	})
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { // it lasts as long as the process
			time.Sleep(delay)
			routes.ServeHTTP(w, r)
		}))
	}()
	return fmt.Sprintf("?endpoint=http://%s&use_path_style=true", listener.Addr()), err
}

const tag = `"1"`

type object struct {
	Key, ETag    string
	Size         int64
	LastModified time.Time
}

func objectsIn(folder string) (objects []object, err error) {
	err = filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			objects = append(objects, object{strings.TrimPrefix(path, folder+"/"), tag, info.Size(), info.ModTime().UTC()})
		}
		return err
	})
	slices.SortFunc(objects, func(a, b object) int { return strings.Compare(a.Key, b.Key) })
	return objects, err
}

func list(w http.ResponseWriter, r *http.Request, objects []object) {
	const pageSize = 1000
	var page struct {
		XMLName               xml.Name `xml:"ListBucketResult"`
		Contents              []object
		NextContinuationToken string `xml:",omitempty"`
	}
	prefix, from := r.FormValue("prefix"), r.FormValue("continuation-token")
	for _, o := range objects {
		switch {
		case o.Key < from || !strings.HasPrefix(o.Key, prefix) || page.NextContinuationToken != "":
		case len(page.Contents) == pageSize:
			page.NextContinuationToken = o.Key
		default:
			page.Contents = append(page.Contents, o)
		}
	}
	_ = xml.NewEncoder(w).Encode(page) // the client then fails
}
