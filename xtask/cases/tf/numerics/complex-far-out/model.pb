
7
xPlaceholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
9
x_1Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
/
ComplexComplexxx_1*

Tout0*
T0

TanTanComplex*
T0

TanhTanhComplex*
T0
9
x_2Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
9
x_3Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
3
	Complex_1Complexx_2x_3*

Tout0*
T0
/
RealDivRealDivComplex	Complex_1*
T0
&
RealRealTan*

Tout0*
T0
&
ImagImagTan*

Tout0*
T0
)
Real_1RealTanh*

Tout0*
T0
)
Imag_1ImagTanh*

Tout0*
T0
,
Real_2RealRealDiv*

Tout0*
T0
,
Imag_2ImagRealDiv*

Tout0*
T0"ª