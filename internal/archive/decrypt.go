package archive

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha512"
	"encoding/binary"
	"errors"
	"io"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// errKey says that an encrypted binlog can't be opened.
var errKey = &parser.Fault{
	Problem: "the binlog is encrypted",
	Remedy:  "Set source.keyring (--keyring) to the server's keyring file, from a time when it had this key",
}

// encryptionHeaderSize bytes come before the log, and count in none of its offsets.
const encryptionHeaderSize = 512

type encryptionHeader struct {
	keyID        string
	password, iv []byte
}

// parseEncryptionHeader reads MySQL's version 1.
//
//	| magic 4 | version 1 | 1, length 1, key id | 2, the file's password 32, encrypted | 3, IV 16 | zeros |
func parseEncryptionHeader(raw []byte) (h encryptionHeader, ok bool) {
	fields := bytes.NewBuffer(raw[len(parser.EncryptedMagic):])
	if version, _ := fields.ReadByte(); version != 1 {
		return h, false
	}
	for {
		switch field, _ := fields.ReadByte(); field {
		case 1:
			length, _ := fields.ReadByte()
			h.keyID = string(fields.Next(int(length)))
		case 2:
			h.password = fields.Next(2 * aes.BlockSize)
		case 3:
			h.iv = fields.Next(aes.BlockSize)
		default:
			return h, field == 0 && h.keyID != "" && len(h.password) == 2*aes.BlockSize && len(h.iv) == aes.BlockSize
		}
	}
}

// A decrypter undoes AES-256 in counter mode, under a key that comes from the file's password.
type decrypter struct {
	source io.Reader
	block  cipher.Block
	nonce  [aes.BlockSize]byte
	stream cipher.Stream
	offset int64
}

// decrypt reads the keyring each time, since a server adds keys to it as it runs.
func decrypt(source io.Reader, keyringPath string) (io.Reader, error) {
	raw := make([]byte, encryptionHeaderSize)
	if _, err := io.ReadFull(source, raw); errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, parser.ErrCutHeader.With("it ends inside the header of its encryption")
	} else if err != nil {
		return nil, err
	}
	header, ok := parseEncryptionHeader(raw)
	if !ok {
		return nil, parser.ErrMalformed.With("it begins as an encrypted binlog does, and has no such header")
	}
	keys, err := readKeyring(keyringPath)
	if err != nil {
		return nil, err
	}
	master, err := aes.NewCipher(keys[header.keyID])
	if err != nil {
		return nil, errKey.With("it needs the key %q", header.keyID)
	}
	cipher.NewCBCDecrypter(master, header.iv).CryptBlocks(header.password, header.password)
	secret := sha512.Sum512(header.password)
	d := &decrypter{source: source}
	if d.block, err = aes.NewCipher(secret[:32]); err != nil {
		return nil, err
	}
	copy(d.nonce[:8], secret[32:])
	d.moveTo(0)
	return d, nil
}

func (d *decrypter) moveTo(offset int64) {
	counter := d.nonce
	binary.BigEndian.PutUint64(counter[8:], uint64(offset/aes.BlockSize))
	d.stream, d.offset = cipher.NewCTR(d.block, counter[:]), offset
	within := make([]byte, offset%aes.BlockSize)
	d.stream.XORKeyStream(within, within)
}

func (d *decrypter) Read(p []byte) (int, error) {
	n, err := d.source.Read(p)
	d.stream.XORKeyStream(p[:n], p[:n])
	d.offset += int64(n)
	return n, err
}

// Seek goes only from the current offset, which is all that a parser.Reader asks.
func (d *decrypter) Seek(distance int64, whence int) (int64, error) {
	if whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	if _, err := seek(d.source, distance, whence); err != nil {
		return 0, err
	}
	d.moveTo(d.offset + distance)
	return d.offset, nil
}
